#include "queue/declare.h"

#include "model/wire.h"
#include "queue/admin.h"
#include "queue/cycles.h"
#include "telemetry/log.h"

struct name {
    UT_hash_handle hh;
};

static void add_name(struct edit *edit, struct name **names, const char *text)
{
    struct name *name = ARENA_NEW(&edit->arena, struct name);
    HASH_ADD_KEYPTR(hh, *names, text, strlen(text), name);
}

static void mark_leftovers(struct edit *edit, const struct declaration *declared)
{
    struct name *names = NULL, *found;
    for (size_t i = 0; i < declared->topic_count; i++)
        add_name(edit, &names, declared->topics[i]->name);
    for (size_t i = 0; i < declared->subscription_count; i++)
        add_name(edit, &names, declared->subscriptions[i]->name);

    for (const struct resource *each = catalog_first(edit->catalog); each;
         each = catalog_next(each)) {
        HASH_FIND_STR(names, each->record->name, found);
        if (!found && each->record->source == RECORD__SOURCE__FILE)
            edit_change(edit, each->record)->source = RECORD__SOURCE__FORMER_FILE;
    }
    HASH_CLEAR(hh, names);
}

static bool check_immutable(const struct edit *edit, const Record *old,
                            const Subscription *subscription, struct error *err)
{
    const Record *topic = edit_find(edit, subscription->topic);
    const char *field = NULL;
    if (!topic || topic->id != old->slot || old->subscription->detached)
        field = "topic";
    else if (strcmp(old->subscription->filter, subscription->filter) != 0)
        field = "filter";
    else if (!old->subscription->enable_message_ordering != !subscription->enable_message_ordering)
        field = "enable_message_ordering";
    return !field || error_set(err, STATUS_FAILED_PRECONDITION,
                               "its %s cannot change once it exists. Declare it under a new name, "
                               "and delete this one through the API when it has drained",
                               field);
}

static bool declare_subscription(struct edit *edit, Subscription *subscription, struct error *err)
{
    const Record *old = edit_find(edit, subscription->name);
    if (old && old->source == RECORD__SOURCE__FILE && wire_equal(old->subscription, subscription))
        return true;
    Record *record = !old || check_immutable(edit, old, subscription, err)
                         ? admin_put_subscription(edit, old, subscription, err)
                         : NULL;
    if (!record)
        return error_set(err, STATUS_FAILED_PRECONDITION, "%s: %s", subscription->name,
                         err->message);
    record->source = RECORD__SOURCE__FILE;
    return true;
}

bool declare_all(struct edit *edit, const struct declaration *declared, struct error *err)
{
    for (size_t i = 0; i < declared->topic_count; i++) {
        Topic *topic = declared->topics[i];
        const Record *old = edit_find(edit, topic->name);
        if (!old || old->source != RECORD__SOURCE__FILE || !wire_equal(old->topic, topic))
            admin_put_topic(edit, old, topic)->source = RECORD__SOURCE__FILE;
    }
    for (size_t i = 0; i < declared->subscription_count; i++)
        if (!declare_subscription(edit, declared->subscriptions[i], err))
            return false;
    mark_leftovers(edit, declared);
    return cycles_check(edit, err);
}

void declare_report_leftovers(const struct catalog *catalog)
{
    for (const struct resource *each = catalog_first(catalog); each; each = catalog_next(each))
        if (each->record->source == RECORD__SOURCE__FORMER_FILE)
            log_warning("resource is no longer declared", LOG_TEXT("name", each->record->name),
                        LOG_TEXT("advice", "it keeps its backlog until deleted through the API"));
}
