/* inspect.h - looking at a subscription's messages and attempts. What a callback is given is
 * valid during the call. */
#pragma once

#include "queue/fetch.h"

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
