/* publisher.h - group commit. A target has one write under way at a time, and all that arrives
 * meanwhile, or in the same turn of the loop, shares the next. Nothing waits for a batch to fill,
 * and a target's publications are stored in the order given. */
#pragma once

#include "queue/publication.h"

struct publisher *publisher_new(struct queue *queue);
void publisher_free(struct publisher *publisher);

void publisher_submit(struct publisher *publisher, struct publication *publication);

/* Starts what would have started at the end of this turn. */
void publisher_flush(struct publisher *publisher);
