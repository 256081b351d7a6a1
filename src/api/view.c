#include "api/view.h"

#include "model/names.h"
#include "model/stand_in.h"
#include "model/times.h"
#include "model/wire.h"

Topic *view_topic(const Record *record, struct arena *arena)
{
    Topic *topic = wire_copy(record->topic, arena);
    topic->state = RESOURCE_STATE__ACTIVE;
    return topic;
}

Subscription *view_subscription(const Record *record, const struct catalog *catalog,
                                struct arena *arena)
{
    Subscription *subscription = stand_in_copy_as_written(record->subscription, arena);
    const struct resource *topic = catalog_get(catalog, record->slot, NULL);
    subscription->state = RESOURCE_STATE__ACTIVE;
    if (!topic)
        subscription->topic = NAME_DELETED_TOPIC;
    else if (slot_retention(topic->slot) > 0)
        subscription->topic_message_retention_duration =
            duration_new(slot_retention(topic->slot), arena);
    return subscription;
}

Snapshot *view_snapshot(const Record *record, const struct catalog *catalog, struct arena *arena)
{
    Snapshot *snapshot = wire_copy(record->snapshot, arena);
    if (!catalog_get(catalog, record->slot, NULL))
        snapshot->topic = NAME_DELETED_TOPIC;
    return snapshot;
}
