/* reporter.h - tells Redis and the log how a push subscription is doing, a few times a second at
 * most. All of it may be lost without harm to any message. */
#pragma once

#include "model/policy.h"
#include "push/halt.h"
#include "push/parcel.h"
#include "push/transport/outcome.h"
#include "queue/history.h"

struct reporter {
    struct queue *queue;
    uint64_t subscription;
    struct timer *timer;
    struct timer *progress; /* borrowed: fired when a write has ended */

    Report current, written;
    micros latency; /* a moving average */
    struct history history;
    bool is_planned, is_writing, has_state;

    char *obstacle; /* the latest, or NULL */
    bool has_new_obstacle;

    char failure[sizeof(((struct outcome *)0)->reason)]; /* how the latest attempt failed */
    micros written_at, logged_at;
};

void reporter_init(struct reporter *reporter, struct queue *queue, uint64_t subscription,
                   struct timer *progress);

/* It must not be writing. */
void reporter_destroy(struct reporter *reporter);

void reporter_note_attempt(struct reporter *reporter, const Subscription *subscription,
                           const struct parcel *parcel, const struct outcome *outcome,
                           enum verdict verdict, micros now);

void reporter_note_state(struct reporter *reporter, struct halt halt, int window, int in_flight);

/* Copies why the limit is LIMIT__CREDENTIALS. */
void reporter_note_obstacle(struct reporter *reporter, const char *obstacle);

/* Writes what is left. Call it after each `progress`, until it returns true. */
bool reporter_finish(struct reporter *reporter);
