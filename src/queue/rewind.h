/* rewind.h - freeing a slot that is fenced with a version which the catalog has lost.
 *
 * In a Cluster the catalog and a topic fail over separately. So an edit that was never confirmed
 * can be undone in the one after its version has reached the other, which then refuses everybody.
 */
#pragma once

#include "queue/queue.h"

/* For a slot that has refused the newest catalog. If it is ahead, an edit overtakes it. */
void rewind_repair(struct queue *queue, uint64_t slot, queue_done_fn *done, void *arg);
