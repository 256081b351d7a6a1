/* dispatcher.h - keeps a pusher for each push subscription that falls to this worker. */
#pragma once

#include "push/transport/trust.h"
#include "queue/queue.h"

struct credentials;
struct dispatcher;
struct egress;

/* What all of the worker's subscriptions may take together. */
struct dispatcher_budget {
    int connections;
    size_t bytes;
};

/* Borrows `queue`, `trust` and `egress`. */
struct dispatcher *dispatcher_new(struct queue *queue, struct trust *trust,
                                  const struct egress *egress, struct dispatcher_budget budget);

/* Borrows them until the next call. The first comes before any stir. */
void dispatcher_use_credentials(struct dispatcher *dispatcher,
                                const struct credentials *credentials);

/* The queue must be closed. */
void dispatcher_free(struct dispatcher *dispatcher);

void dispatcher_stir(struct dispatcher *dispatcher, uint64_t subscription);

/* Cuts off every POST in flight. */
void dispatcher_abort(struct dispatcher *dispatcher);

/* Whether it has no pusher left, as it comes to once the worker has retired from the fleet. */
bool dispatcher_is_idle(const struct dispatcher *dispatcher);
