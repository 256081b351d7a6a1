#include "queue/resources.h"

#include <utlist.h>

#include "base/memory.h"
#include "model/filter.h"
#include "model/times.h"
#include "queue/parsed.h"

struct resource *resource_parse(const void *data, size_t size, struct error *err)
{
    const struct parsed *parsed = parsed_hold(data, size, err);
    if (!parsed)
        return NULL;
    struct resource *resource = NEW(struct resource);
    resource->parsed = parsed;
    resource->record = parsed->record;
    resource->filter = parsed->filter;
    resource->read_at = clock_now();
    return resource;
}

void resource_free(struct resource *resource)
{
    parsed_release(resource->parsed);
    free(resource);
}

static void join_slot(struct resources *all, struct resource *resource)
{
    struct slot *slot = resources_slot(all, resource->record->slot);
    if (!slot) {
        slot = NEW(struct slot);
        slot->id = resource->record->slot;
        HASH_ADD(hh, all->slots, id, sizeof slot->id, slot);
    }
    if (resource->record->topic)
        slot->topic = resource;
    else
        DL_APPEND(slot->members, resource);
    resource->slot = slot;
    if (resource_subscribes(resource)) {
        resource->recipient = (struct recipient){resource->record->id, .filter = resource->filter};
        audience_join(&slot->audience, &resource->recipient);
    }
}

static void leave_slot(struct resources *all, struct resource *resource)
{
    struct slot *slot = resource->slot;
    if (resource_subscribes(resource))
        audience_leave(&slot->audience, &resource->recipient);
    if (resource->record->topic)
        slot->topic = NULL;
    else
        DL_DELETE(slot->members, resource);
    if (!slot->topic && !slot->members) {
        HASH_DELETE(hh, all->slots, slot);
        free(slot);
    }
}

void resources_add(struct resources *all, struct resource *resource)
{
    const Record *record = resource->record;
    HASH_ADD_KEYPTR(by_name, all->by_name, record->name, strlen(record->name), resource);
    HASH_ADD_KEYPTR(by_id, all->by_id, &record->id, sizeof record->id, resource);
    if (record->job)
        DL_APPEND(all->jobs, resource);
    else
        join_slot(all, resource);
}

void resources_remove(struct resources *all, struct resource *resource)
{
    HASH_DELETE(by_name, all->by_name, resource);
    HASH_DELETE(by_id, all->by_id, resource);
    if (resource->record->job)
        DL_DELETE(all->jobs, resource);
    else
        leave_slot(all, resource);
}

void resources_clear(struct resources *all)
{
    struct resource *resource = all->by_name;
    struct slot *slot = all->slots;
    HASH_CLEAR(by_name, all->by_name);
    HASH_CLEAR(by_id, all->by_id);
    HASH_CLEAR(hh, all->slots);
    all->jobs = NULL;
    for (struct resource *next; resource; resource = next) {
        next = resource->by_name.next;
        if (resource_subscribes(resource))
            audience_leave(&resource->slot->audience, &resource->recipient);
        resource_free(resource);
    }
    for (struct slot *next; slot; slot = next) {
        next = slot->hh.next;
        free(slot);
    }
}

struct resource *resources_named(const struct resources *all, const char *name)
{
    struct resource *found;
    HASH_FIND(by_name, all->by_name, name, strlen(name), found);
    return found;
}

struct resource *resources_with_id(const struct resources *all, uint64_t id)
{
    struct resource *found;
    HASH_FIND(by_id, all->by_id, &id, sizeof id, found);
    return found;
}

struct slot *resources_slot(const struct resources *all, uint64_t id)
{
    struct slot *found;
    HASH_FIND(hh, all->slots, &id, sizeof id, found);
    return found;
}

bool resource_subscribes(const struct resource *resource)
{
    return resource->record->subscription && !resource->record->subscription->detached;
}

bool resource_pushes(const struct resource *subscription)
{
    return resource_subscribes(subscription) &&
           subscription->record->subscription->push_config->push_endpoint[0];
}

bool resource_check_consumer(const struct resource *subscription, bool to_push, struct error *err)
{
    return resource_pushes(subscription) == to_push ||
           error_set(err, STATUS_FAILED_PRECONDITION, "%s is a %s subscription.",
                     subscription->record->name, to_push ? "pull" : "push");
}

micros slot_retention(const struct slot *slot)
{
    return slot->topic ? duration_micros(slot->topic->record->topic->message_retention_duration)
                       : 0;
}

micros resource_retention(const struct resource *subscription)
{
    micros own = duration_micros(subscription->record->subscription->message_retention_duration);
    return MAX(own, slot_retention(subscription->slot));
}

micros slot_replay_time(const struct slot *slot)
{
    micros longest = slot_retention(slot);
    for (const struct resource *member = slot->members; member; member = member->next)
        if (resource_subscribes(member) && member->record->subscription->retain_acked_messages)
            longest = MAX(longest, resource_retention(member));
    return longest;
}

bool slot_keeps(const struct slot *slot, const PubsubMessage *message)
{
    for (const struct resource *member = slot->members; member; member = member->next)
        if (resource_subscribes(member) && (!message || filter_matches(member->filter, message)))
            return true;
    return slot_retention(slot) > 0;
}
