/* pool.h - the clients on this worker that are waiting for one subscription's messages.
 *
 * They take turns, with one lease under way at a time, so a message costs the same however many
 * wait for it. */
#pragma once

#include "api/api.h"
#include "model/requests.pb-c.h"
#include "queue/lease.h"

struct subscriber;

struct delivery {
    const Subscription *subscription;
    const struct message *messages;
    ReceivedMessage **received; /* the same, as the API shows them */
    size_t count;
    bool more; /* another lease may find some at once */
};

/* Each may leave the pool, with its own subscriber only. */
struct subscriber_type {
    /* Fills in how many messages and bytes it wants now, and for how long. */
    void (*appetite)(struct subscriber *subscriber, struct lease_request *request);
    /* After each lease on its behalf, even one that found nothing. */
    void (*deliver)(struct subscriber *subscriber, const struct delivery *delivery);
    /* It must leave. */
    void (*fail)(struct subscriber *subscriber, const struct error *err);
    /* A lease of the subscription may have ended. May be NULL. */
    void (*stirred)(struct subscriber *subscriber);
};

struct subscriber {
    const struct subscriber_type *type;
    struct pool *pool;
    bool is_owed_a_try; /* whatever the pool has learned before */
    struct subscriber *prev, *next;
};

/* Returns false, and fills `err`, if it cannot be pulled from. */
bool pool_join(struct api *api, const struct resource *subscription, struct subscriber *subscriber,
               struct error *err);

/* Messages that were being leased for it go back to the queue. */
void pool_leave(struct subscriber *subscriber);

/* Its appetite may have grown. */
void pool_offer(struct subscriber *subscriber);

void pool_stir(struct api *api, uint64_t subscription);

/* Fails every subscriber with UNAVAILABLE, so that clients go elsewhere, and admits no more. */
void pool_close_all(struct api *api);

/* The queue must be closed. */
void pool_free_all(struct api *api);
