/* inspect.h - looking at a subscription's queue without changing it. What a callback is given is
 * valid during the call. */
#pragma once

#include "queue/fetch.h"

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

typedef void inspect_backlog_fn(void *arg, const struct backlog *backlog, const struct error *err);

/* With at most `failures` of the recent ones. */
void inspect_backlog(struct queue *queue, uint64_t subscription, int failures,
                     inspect_backlog_fn *done, void *arg);

/* With the latest failure, if it bears on the present. A subscription that owes nothing costs Redis
 * no script, and has none of the times. */
void inspect_backlog_briefly(struct queue *queue, uint64_t subscription, inspect_backlog_fn *done,
                             void *arg);

struct peek {
    struct message *messages;
    size_t count;
    uint64_t next;    /* the position to go on from, or 0 at the end */
    uint64_t last_id; /* of the topic */
    micros now;
};

typedef void inspect_messages_fn(void *arg, const struct peek *peek, const struct error *err);

/* At most `count` messages, from position `from` on. */
void inspect_messages(struct queue *queue, uint64_t subscription, uint64_t from, size_t count,
                      inspect_messages_fn *done, void *arg);

/* `page` is filled in the arena given. */
typedef void inspect_attempts_fn(void *arg, const AttemptsResponse *page, const struct error *err);

/* Borrows `request` and `arena` until `done`. */
void inspect_attempts(struct queue *queue, uint64_t subscription, const AttemptsRequest *request,
                      struct arena *arena, inspect_attempts_fn *done, void *arg);
