/* rewind.h - freeing a slot whose fence refuses everybody.
 *
 * In a Cluster the catalog and a topic fail over separately, so either can lose what the other has
 * seen. The fence is then ahead of the catalog, or it is gone. */
#pragma once

#include "queue/queue.h"

/* For a slot that has refused the newest catalog. If no job will set that right, an edit does. */
void rewind_repair(struct queue *queue, uint64_t slot, queue_done_fn *done, void *arg);
