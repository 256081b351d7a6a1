#include "queue/catalog.h"

#include <inttypes.h>
#include <utlist.h>

#include "base/memory.h"
#include "model/names.h"
#include "queue/keys.h"
#include "queue/orphans.h"
#include "queue/reply.h"
#include "queue/scripts.h"

/* How long a gateway may take to apply its file again, once Redis has been wiped. */
#define REFILL_TIME (10 * SECOND)

struct waiter {
    queue_done_fn *done;
    void *arg;
    struct waiter *prev, *next;
};

struct change {
    char *name;
    struct resource *resource; /* NULL if deleted */
    struct change *prev, *next;
};

/* A refresh under way. Its pages are applied together, so that the copy is never between versions.
 */
struct reading {
    bool whole;
    struct catalog_stamp reached;
    struct change *changes;
    struct waiter *waiters;
};

struct catalog {
    struct queue *queue;
    struct resources resources;
    struct catalog_stamp stamp;
    bool must_reload;
    micros refilled_by; /* 0 unless a wipe has taken what a file declares */
    struct reading *reading;
    struct waiter *waiters; /* for the reading after this one */
};

static void read_page(struct catalog *catalog);

static void stir(struct catalog *catalog, const Record *record)
{
    if (record->subscription)
        queue_stir(catalog->queue, record->id);
    else if (record->job && record->job->subscription)
        queue_stir(catalog->queue, record->job->subscription);
}

static void apply_changes(struct catalog *catalog, struct reading *reading)
{
    for (struct change *change = reading->changes; change; change = change->next) {
        struct resource *old = resources_named(&catalog->resources, change->name);
        if (old) {
            stir(catalog, old->record);
            resources_remove(&catalog->resources, old);
            resource_free(old);
        }
        if (change->resource) {
            resources_add(&catalog->resources, change->resource);
            stir(catalog, change->resource->record);
            if (change->resource->record->source == RECORD__SOURCE__FILE)
                catalog->refilled_by = 0;
            change->resource = NULL;
        }
    }
}

static void replace_all(struct catalog *catalog, struct reading *reading, bool wiped)
{
    queue_stir_all(catalog->queue);
    struct resources old = catalog->resources;
    catalog->resources = (struct resources){0};
    for (const struct resource *each = old.by_name; wiped && each; each = catalog_next(each))
        if (each->record->source == RECORD__SOURCE__FILE)
            catalog->refilled_by = clock_now() + REFILL_TIME;
    apply_changes(catalog, reading);

    /* What other shards hold of a wiped catalog is kept, since that may yet be restored. */
    for (const struct resource *each = old.by_name; !wiped && each; each = catalog_next(each))
        if (!resources_with_id(&catalog->resources, each->record->id))
            orphans_note(catalog->queue->orphans, each->record);
    resources_clear(&old);
}

static void drop_changes(struct reading *reading)
{
    struct change *change, *next;
    DL_FOREACH_SAFE(reading->changes, change, next) {
        if (change->resource)
            resource_free(change->resource);
        free(change->name);
        free(change);
    }
    reading->changes = NULL;
}

static void start_reading(struct catalog *catalog)
{
    if (catalog->reading || !catalog->waiters)
        return;
    struct reading *reading = catalog->reading = NEW(struct reading);
    reading->whole = catalog->must_reload;
    reading->reached = catalog->stamp;
    if (reading->whole)
        reading->reached.version = 0;
    reading->waiters = catalog->waiters;
    catalog->waiters = NULL;
    catalog->must_reload = false;
    read_page(catalog);
}

static void finish_reading(struct catalog *catalog, const struct error *err)
{
    struct reading *reading = catalog->reading;
    if (!err && catalog->must_reload) {
        /* Its pages may have come from either side of a failover. */
        DL_CONCAT(reading->waiters, catalog->waiters);
        catalog->waiters = reading->waiters;
        reading->waiters = NULL;
    } else if (err) {
        catalog->must_reload |= reading->whole;
        if (err->status == STATUS_FAILED_PRECONDITION)
            queue_set_state(catalog->queue, err, false);
    } else {
        bool wiped = reading->reached.epoch != catalog->stamp.epoch;
        if (reading->whole)
            replace_all(catalog, reading, wiped);
        else
            apply_changes(catalog, reading);
        catalog->stamp = reading->reached;
        if (wiped || catalog->queue->trouble.status != STATUS_OK)
            queue_set_state(catalog->queue, NULL, wiped);
    }
    drop_changes(reading);

    struct waiter *waiter, *next;
    DL_FOREACH_SAFE(reading->waiters, waiter, next) {
        if (waiter->done)
            waiter->done(waiter->arg, err);
        free(waiter);
    }
    free(reading);
    catalog->reading = NULL;
    start_reading(catalog);
}

static bool take_page(struct reading *reading, const redisReply *page, struct error *err)
{
    for (size_t i = 0; i < page->elements; i += 2) {
        struct change *change = NEW(struct change);
        change->name = memory_text(reply_text(page, i));
        DL_APPEND(reading->changes, change);
        const redisReply *stored = reply_item(page, i + 1);
        if (stored->len == 0)
            continue;
        change->resource = resource_parse(stored->str, stored->len, err);
        if (!change->resource)
            return error_set(err, STATUS_FAILED_PRECONDITION,
                             "the record of %s in Redis cannot be read: %s", change->name,
                             err->message);
    }
    return true;
}

static void on_page(void *arg, const redisReply *reply, const struct error *err)
{
    struct catalog *catalog = arg;
    struct reading *reading = catalog->reading;
    struct error unreadable;
    if (err) {
        finish_reading(catalog, err);
    } else if (reply_is(reply, "format")) {
        error_set(&unreadable, STATUS_FAILED_PRECONDITION,
                  "Redis holds data in format %" PRId64 ", and this Penstock reads only format %d: "
                  "upgrade Penstock",
                  reply_number(reply, 1), STORAGE_FORMAT);
        finish_reading(catalog, &unreadable);
    } else if (reply_is(reply, "start_over")) {
        drop_changes(reading);
        reading->whole = true;
        reading->reached = (struct catalog_stamp){.epoch = reply_number(reply, 1)};
        read_page(catalog);
    } else if (!take_page(reading, reply_item(reply, 4), &unreadable)) {
        finish_reading(catalog, &unreadable);
    } else {
        reading->reached.version = reply_number(reply, 2);
        reading->reached.time = reply_number(reply, 3);
        if (reply_is(reply, "more"))
            read_page(catalog);
        else
            finish_reading(catalog, NULL);
    }
}

static void read_page(struct catalog *catalog)
{
    const struct reading *reading = catalog->reading;
    struct redis_command *command = redis_script_command(&script_catalog_read, 1);
    redis_add_text(command, CATALOG_KEY);
    redis_add_number(command, STORAGE_FORMAT);
    redis_add_number(command, reading->reached.epoch);
    redis_add_number(command, reading->whole ? 0 : catalog->stamp.version);
    redis_add_number(command, reading->reached.version);
    redis_send(catalog->queue->redis, REDIS_LANE_WORK, command, on_page, catalog);
}

void catalog_refresh(struct catalog *catalog, queue_done_fn *done, void *arg)
{
    struct waiter *waiter = NEW(struct waiter);
    *waiter = (struct waiter){.done = done, .arg = arg};
    DL_APPEND(catalog->waiters, waiter);
    start_reading(catalog);
}

void catalog_reload(struct catalog *catalog)
{
    catalog->must_reload = true;
    catalog_refresh(catalog, NULL, NULL);
}

struct catalog *catalog_new(struct queue *queue)
{
    struct catalog *catalog = NEW(struct catalog);
    catalog->queue = queue;
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    resources_clear(&catalog->resources);
    free(catalog);
}

struct catalog_stamp catalog_stamp(const struct catalog *catalog)
{
    return catalog->stamp;
}

/* A client gives up on NOT_FOUND, which would be wrong for what is about to be declared again. */
static bool check_refilled(const struct catalog *catalog, struct error *err)
{
    return clock_now() >= catalog->refilled_by ||
           error_set(err, STATUS_UNAVAILABLE,
                     "Redis has lost its data, and resources are being declared again.");
}

const struct resource *catalog_find(const struct catalog *catalog, const char *name,
                                    struct error *err)
{
    const struct resource *found = resources_named(&catalog->resources, name);
    if (!found && err && check_refilled(catalog, err))
        error_set(err, STATUS_NOT_FOUND, "Resource not found (resource=%s).", name_id(name));
    return found;
}

const struct resource *catalog_get(const struct catalog *catalog, uint64_t id, struct error *err)
{
    const struct resource *found = resources_with_id(&catalog->resources, id);
    if (!found && err && check_refilled(catalog, err))
        error_set(err, STATUS_NOT_FOUND, "The resource has been deleted.");
    return found;
}

const struct resource *catalog_attached(const struct catalog *catalog, uint64_t id,
                                        struct error *err)
{
    const struct resource *found = catalog_get(catalog, id, err);
    if (!found || resource_subscribes(found))
        return found;
    if (err)
        error_set(err, STATUS_FAILED_PRECONDITION, "%s is detached from its topic.",
                  found->record->name);
    return NULL;
}

const struct slot *catalog_slot(const struct catalog *catalog, uint64_t id)
{
    return resources_slot(&catalog->resources, id);
}

const struct resource *catalog_first(const struct catalog *catalog)
{
    return catalog->resources.by_name;
}

const struct resource *catalog_next(const struct resource *resource)
{
    return resource->by_name.next;
}

const struct resource *catalog_jobs(const struct catalog *catalog)
{
    return catalog->resources.jobs;
}

bool catalog_is_busy(const struct catalog *catalog, uint64_t id, Job__Task task)
{
    for (const struct resource *each = catalog->resources.jobs; each; each = each->next) {
        const Job *job = each->record->job;
        if (job->task == task && (job->subscription == id || job->snapshot == id))
            return true;
    }
    return false;
}

const struct resource *catalog_dead_letter_topic(const struct catalog *catalog,
                                                 const struct resource *subscription)
{
    const DeadLetterPolicy *policy = subscription->record->subscription->dead_letter_policy;
    const struct resource *topic =
        policy ? catalog_find(catalog, policy->dead_letter_topic, NULL) : NULL;
    return topic && slot_keeps(topic->slot, NULL) ? topic : NULL;
}
