/* pacer.h - max_per_second. Pure; embed one per subscription.
 *
 * POSTs are spread evenly, and no span of one second holds more than the rate, rounded up. Up to
 * 20 a second, they are at least 1/rate apart. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* Its fields are private. Zeroed, it sets no limit. */
struct pacer {
    double interval; /* microseconds between POSTs */
    double slack;    /* how far behind its schedule a late caller may catch up from */
    double due_at;   /* the latest POST's place in the schedule */
    bool started;
};

/* 0 for no limit. It may change at any time. */
void pacer_set_rate(struct pacer *pacer, double per_second);

/* A POST may start once `now` has reached this. */
micros pacer_ready_at(const struct pacer *pacer);

/* Records a POST that starts now. */
void pacer_send(struct pacer *pacer, micros now);
