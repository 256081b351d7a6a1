/* tenure.h - a worker's hold on a push subscription: what it leaves for the next owner, and how it
 * lets go. Caps depend on these steps, so each is repeated until Redis has confirmed it. */
#pragma once

#include "push/halt.h"
#include "queue/handover.h"

struct tenure {
    struct queue *queue;
    uint64_t subscription;
    struct timer *progress; /* borrowed: fired when a step has ended, or may be tried again */

    struct halt rest;      /* set by its user: what a next owner would have to wait out */
    micros recorded_until; /* the latest rest that Redis may have been told of */
    micros next_step_at;
    micros evicted_at;
    enum handover_step step;
    bool is_sending, has_failed, has_resigned;
};

/* It needs no destroying, but must outlive a step that it is sending. */
void tenure_init(struct tenure *tenure, struct queue *queue, uint64_t subscription,
                 struct timer *progress);

/* For an owner that means to stay. Records a rest that would outlast a takeover after a crash.
 * Returns when to call again, if nothing else happens. */
micros tenure_keep(struct tenure *tenure, micros now);

/* A change of settings voids the recorded rest, so it is recorded afresh. */
void tenure_note_new_settings(struct tenure *tenure);

/* Gives the subscription up. Call it after each `progress`, until it returns true. */
bool tenure_resign(struct tenure *tenure, micros now);

/* Whether a resignation is on its way, so that a lease could cross it. */
bool tenure_is_resigning(const struct tenure *tenure);

/* For a worker that `owner` has stood in the way of since `since`. A live worker can be the owner
 * without knowing it, as when a failover undoes its resignation, so one that has long held no lease
 * is evicted. Returns whether the subscription may be taken without its owner's consent. */
bool tenure_contest(struct tenure *tenure, const char *owner, micros since, micros now);
