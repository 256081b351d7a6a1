/* token_schedule.h - when a fetched token may be used, and when to fetch the next. Pure policy. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* A zeroed struct has no token, and wants one at once. */
struct token_schedule {
    micros asked_at, usable_until; /* of the token in hand */
    micros fetch_at;
    int failures;   /* fetches, in a row */
    int rejections; /* tokens, in a row */
    bool is_rejected;
};

/* A token's life counts from when it was asked for. False if too little is left to use it. */
bool token_schedule_fetched(struct token_schedule *schedule, micros asked_at, micros lifetime,
                            micros now);

void token_schedule_failed(struct token_schedule *schedule, micros now);

/* An endpoint answered the token in hand with 401. However many do, one fetch follows; if its
 * token is rejected too, the next waits longer. */
void token_schedule_rejected(struct token_schedule *schedule, micros now);
