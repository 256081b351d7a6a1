/* handover.h - the steps by which a push subscription leaves its owner. lease.h gives it the next.
 */
#pragma once

#include "base/clock.h"
#include "model/operations.pb-c.h"
#include "queue/queue.h"

enum handover_step {
    HANDOVER_STAY, /* only records the rest */
    HANDOVER_RESIGN,
    HANDOVER_EVICT, /* removes another worker, if it holds no lease */
};

struct handover {
    uint64_t subscription;
    enum handover_step step;
    const char *owner;

    /* What a next owner must wait out, on clock_now(). 0 leaves the recorded rest as it is. */
    micros rest_until;
    Limit rest_reason;
};

/* Copies `handover`. A step that finds another owner does nothing, and is no error. */
void handover_send(struct queue *queue, const struct handover *handover, queue_done_fn *done,
                   void *arg);
