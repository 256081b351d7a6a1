#include "push/dispatcher.h"

#include <uthash.h>

#include "base/check.h"
#include "base/memory.h"
#include "push/pusher.h"
#include "queue/catalog.h"
#include "queue/fleet.h"

struct entry {
    uint64_t subscription;
    struct pusher *pusher;
    UT_hash_handle hh;
};

struct dispatcher {
    struct push_commons commons;
    struct entry *entries;
};

static struct entry *find(const struct dispatcher *dispatcher, uint64_t subscription)
{
    struct entry *entry;
    HASH_FIND(hh, dispatcher->entries, &subscription, sizeof subscription, entry);
    return entry;
}

static void dismiss(struct dispatcher *dispatcher, struct entry *entry)
{
    HASH_DEL(dispatcher->entries, entry);
    CHECK(dispatcher->entries != entry);
    pusher_free(entry->pusher);
    free(entry);
}

static void on_finished(struct push_commons *commons, uint64_t subscription)
{
    struct dispatcher *dispatcher = CONTAINER_OF(commons, struct dispatcher, commons);
    dismiss(dispatcher, find(dispatcher, subscription));
}

struct dispatcher *dispatcher_new(struct queue *queue, struct trust *trust,
                                  const struct egress *egress, struct dispatcher_budget budget)
{
    struct dispatcher *dispatcher = NEW(struct dispatcher);
    dispatcher->commons = (struct push_commons){
        .queue = queue,
        .sender = sender_new(queue->base, trust, egress, budget.connections),
        .budget = {.total = budget.bytes},
        .finished = on_finished,
    };
    dispatcher->commons.tokens.sender = dispatcher->commons.sender;
    return dispatcher;
}

void dispatcher_use_credentials(struct dispatcher *dispatcher,
                                const struct credentials *credentials)
{
    dispatcher->commons.credentials = credentials;
    for (struct entry *entry = dispatcher->entries; entry; entry = entry->hh.next)
        pusher_renew_credentials(entry->pusher);
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    while (dispatcher->entries)
        dismiss(dispatcher, dispatcher->entries);
    sender_free(dispatcher->commons.sender);
    free(dispatcher);
}

void dispatcher_stir(struct dispatcher *dispatcher, uint64_t subscription)
{
    struct queue *queue = dispatcher->commons.queue;
    struct entry *entry = find(dispatcher, subscription);
    if (!entry) {
        const struct resource *resource = catalog_get(queue->catalog, subscription, NULL);
        if (!resource || !resource_pushes(resource) || !fleet_is_mine(queue->fleet, subscription))
            return;
        entry = NEW(struct entry);
        entry->subscription = subscription;
        entry->pusher = pusher_new(&dispatcher->commons, subscription);
        HASH_ADD(hh, dispatcher->entries, subscription, sizeof subscription, entry);
    }
    pusher_stir(entry->pusher);
}

void dispatcher_abort(struct dispatcher *dispatcher)
{
    for (struct entry *entry = dispatcher->entries; entry; entry = entry->hh.next)
        pusher_abort(entry->pusher);
}

bool dispatcher_is_idle(const struct dispatcher *dispatcher)
{
    return !dispatcher->entries;
}
