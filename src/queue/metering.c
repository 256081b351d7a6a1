#include "queue/metering.h"

#include "base/memory.h"
#include "base/timer.h"

#define PRUNE_INTERVAL (10 * SECOND)

static bool exists(void *catalog, uint64_t id)
{
    return catalog_get(catalog, id, NULL) != NULL;
}

static void prune(void *arg)
{
    struct metering *metering = arg;
    struct catalog *catalog = metering->queue->catalog;
    struct catalog_stamp stamp = catalog_stamp(catalog);
    if (stamp.epoch != metering->pruned_at.epoch || stamp.version != metering->pruned_at.version)
        meters_prune(metering->meters, metering->worker, exists, catalog);
    metering->pruned_at = stamp;
    timer_set(metering->prune, PRUNE_INTERVAL);
}

struct metering *metering_new(struct queue *queue, struct meters *meters, int worker)
{
    struct metering *metering = NEW(struct metering);
    *metering = (struct metering){
        .meters = meters,
        .gateway = meters_find(meters, worker, METERS_GATEWAY),
        .queue = queue,
        .worker = worker,
        .prune = timer_new(queue->base, prune, metering),
    };
    timer_set(metering->prune, PRUNE_INTERVAL);
    return metering;
}

void metering_free(struct metering *metering)
{
    timer_free(metering->prune);
    free(metering);
}

struct meter *metering_of(const struct queue *queue, const struct resource *resource)
{
    if (!resource->meter) /* a note of the look-up, and no change to the resource */
        ((struct resource *)resource)->meter =
            meters_find(queue->metering->meters, queue->metering->worker, resource->record->id);
    return resource->meter;
}
