/* settle.h - ending and extending leases. A step that is late or repeated does nothing, so a
 * settlement that failed can be sent again. */
#pragma once

#include "queue/fetch.h"

/* As in settle.lua. */
enum settle_action {
    SETTLE_ACK,
    SETTLE_FAIL,    /* counts an attempt; no retry for `delay` at least */
    SETTLE_REJECT,  /* counts an attempt, and dead-letters */
    SETTLE_RELEASE, /* counts nothing; the next try is after `delay` */
    SETTLE_EXTEND,  /* to `delay` from now */
    SETTLE_REMOVE,  /* acks, whatever the token */
};

struct settle_step {
    enum settle_action action;
    struct claim claim;
    micros delay;
    char *why;
};

/* A zeroed struct is empty. */
struct settlement {
    struct settle_step *steps;
    size_t count, capacity;
};

/* Joins it to a recent step if it can. Copies `why`, which may be NULL. */
void settlement_add(struct settlement *settlement, enum settle_action action, struct claim claim,
                    micros delay, const char *why);

struct settlement settlement_copy(const struct settlement *settlement);
void settlement_clear(struct settlement *settlement);

/* Takes *settlement and clears it. `done` may be NULL. NOT_FOUND or FAILED_PRECONDITION means that
 * the subscription is deleted or detached. */
void settlement_send(struct queue *queue, uint64_t subscription, struct settlement *settlement,
                     queue_done_fn *done, void *arg);
