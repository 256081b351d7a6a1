/* publication.h - messages on their way into Redis, and the write that stores several publications
 * together. It is one atomic step, unless the topic has many subscriptions. */
#pragma once

#include "queue/queue.h"
#include "queue/stored.pb-c.h"

/* The caller owns it, and all that it points to, until `done`. */
struct publication {
    /* A topic's name; or a subscription's, for messages that it alone is to get. */
    const char *target;
    PubsubMessage **messages;
    size_t count;

    /* NULL for a client's messages. Otherwise they are being moved, and pass every limit. */
    Origin **origins;

    /* Filled with each message's ID. A moved message that nobody would keep is not stored, and
     * gets 0. */
    uint64_t *ids;

    queue_done_fn *done;
    void *arg;

    /* Zeroed at first. */
    struct error refusal; /* of this one alone */
    size_t gathered, stored;
    struct publication *prev, *next;
};

/* Stores a list of publications that have the same target, and either all have origins or none
 * has. Calls each one's `done`, then this one. */
void publication_store(struct queue *queue, struct publication *list, void (*done)(void *arg),
                       void *arg);
