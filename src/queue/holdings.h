/* holdings.h - what one client's stream has been sent and has not settled, for its flow control.
 * Its acks may go to any gateway, so only Redis can say what it still holds. */
#pragma once

#include "base/buffer.h"
#include "queue/fetch.h"

/* A zeroed struct is empty. The counts are upper bounds, exact after a check. */
struct holdings {
    size_t messages, bytes;
    struct buffer entries;
};

void holdings_add(struct holdings *holdings, struct claim claim, size_t bytes);
void holdings_clear(struct holdings *holdings);

/* Forgets what has been settled or has lapsed, and has the subscription stirred when any lease
 * next ends. Borrows `holdings`, which may grow meanwhile, until `done`. */
void holdings_check(struct queue *queue, uint64_t subscription, struct holdings *holdings,
                    queue_done_fn *done, void *arg);
