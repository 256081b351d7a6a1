/* backlog.h - reads a subscription's counts, for :status and /metrics.
 *
 * It uses plain commands, since a script costs Redis several times as much and 10,000 subscriptions
 * may be read at a go. The counts are of one instant; the rest is read just after. */
#pragma once

#include "base/clock.h"
#include "queue/queue.h"
#include "queue/resources.h"

/* The numbers in a subscription's hash that are read, by their names there. */
/* clang-format off */
#define BACKLOG_COUNTS(X)                                                  \
    X(messages) X(bytes) X(waiting) X(leased) X(doomed) X(blocked) X(frozen) \
    X(acked) X(dead_lettered) X(expired) X(failed) X(lapsed)
/* clang-format on */

#define BACKLOG_FIELD(name) int64_t name;

struct backlog {
    BACKLOG_COUNTS(BACKLOG_FIELD)
    micros now, oldest, next_due; /* on Redis's clock, and 0 for none */

    const Report *report; /* the push owner's, or NULL */
    Attempt **failures;   /* newest first */
    size_t failure_count;
    const char *missing_key; /* why the oldest message cannot be decrypted, or NULL */
};

/* `backlog` is valid during the call. */
typedef void backlog_fn(void *arg, const struct backlog *backlog, const struct error *err);

/* Asks for the latest failure, and only if the attempts since the last ack have failed. */
#define BACKLOG_CURRENT_FAILURE (-1)

/* With at most `failures` of the recent ones. */
void backlog_read(struct queue *queue, const struct resource *subscription, int failures,
                  backlog_fn *done, void *arg);
