/* fetch.h - reading the messages that a script has named. */
#pragma once

#include "base/arena.h"
#include "base/clock.h"
#include "queue/packing.h"
#include "queue/queue.h"
#include "queue/stored.pb-c.h"
#include "redis/client.h"

/* As in parts/record.lua, but for CLEARING, which no reply has. */
enum message_state {
    MESSAGE_FRESH = 1,
    MESSAGE_WAITING,
    MESSAGE_BLOCKED,
    MESSAGE_PUSHING,
    MESSAGE_PULLED,
    MESSAGE_ACKED,
    MESSAGE_DOOMED,
    MESSAGE_BURYING,
};

/* Some messages of one batch, under one lease. */
struct claim {
    uint64_t batch, token;
    uint32_t mask;
};

struct message {
    struct claim claim; /* of this message alone */
    uint64_t position;  /* its place in the topic */
    uint64_t id;        /* as users see it, and its publish time: its position unless redriven */
    PubsubMessage *content;
    const Origin *origin; /* or NULL */

    enum message_state state;
    int failures;
    const char *last_error;
    micros due; /* on Redis's clock */
};

/* The messages are sorted by position, and valid during the call. If some cannot be read, they come
 * with no content, and `err` says why. */
typedef void fetch_done_fn(void *arg, struct message *messages, size_t count,
                           const struct error *err);

/* Reads the messages of `parts`, which a script described. Those that have been freed since are
 * left out. `enclosed` is NULL, or an array of the script's with all their payloads or none. If
 * nothing is left to read, `done` runs at once. */
void fetch_messages(struct queue *queue, uint64_t slot, struct unpacker parts, uint64_t token,
                    const redisReply *enclosed, fetch_done_fn *done, void *arg);

/* Each is valid during the call, or NULL if it has been freed or, with `err`, cannot be read.
 * `batches` itself is NULL if Redis did not answer. */
typedef void fetch_batches_done_fn(void *arg, Batch **batches, const struct error *err);

/* `count` must not be 0. */
void fetch_batches(struct queue *queue, uint64_t slot, const uint64_t *ids, size_t count,
                   fetch_batches_done_fn *done, void *arg);

/* The message as the API shows it. It borrows the content. */
PubsubMessage *message_view(const struct message *message, struct arena *arena);
