/* metering.h - ties a worker's meters to its catalog: a resource leads straight to its meter, and
 * the meter is freed soon after the resource is deleted. */
#pragma once

#include "queue/catalog.h"
#include "telemetry/meters.h"

struct metering {
    struct meters *meters; /* of all workers */
    struct meter *gateway; /* this worker's, for what concerns no resource */

    /* The rest is private. */
    struct queue *queue;
    int worker;
    struct timer *prune;
    struct catalog_stamp pruned_at;
};

/* Borrows `queue` and `meters`. */
struct metering *metering_new(struct queue *queue, struct meters *meters, int worker);
void metering_free(struct metering *metering);

/* Valid in this turn of the loop. */
struct meter *metering_of(const struct queue *queue, const struct resource *resource);
