#include "queue/chores.h"

#include "base/memory.h"
#include "model/times.h"
#include "queue/admin.h"
#include "queue/janitor.h"
#include "queue/lease.h"
#include "queue/move.h"
#include "queue/script.h"
#include "queue/tasks.h"
#include "telemetry/log.h"

struct visit {
    struct queue *queue;
    uint64_t id;
    micros last_used;
    int64_t backlog;
    char *expired_name;
    void (*done)(void *arg);
    void *arg;
};

static void leave(struct visit *visit)
{
    visit->done(visit->arg);
    free(visit->expired_name);
    free(visit);
}

static bool has_expired(const Record *record, micros last_used, micros now)
{
    if (record->snapshot)
        return now >= timestamp_micros(record->snapshot->expire_time);
    const ExpirationPolicy *policy = record->subscription->expiration_policy;
    micros ttl = policy ? duration_micros(policy->ttl) : 0;
    return ttl > 0 && !record->paused && now - MAX(last_used, record->updated) > ttl;
}

static bool plan_expiry(void *arg, struct edit *edit, struct error *err)
{
    struct visit *visit = arg;
    const struct resource *resource = catalog_get(edit->catalog, visit->id, err);
    free(visit->expired_name);
    visit->expired_name = NULL;
    if (!resource || !has_expired(resource->record, visit->last_used, edit->now))
        return resource != NULL;
    visit->expired_name = memory_text(resource->record->name);
    return admin_delete(edit, resource, err);
}

static void on_expired(void *arg, UNUSED int64_t moved, const struct error *err)
{
    struct visit *visit = arg;
    const struct queue_observer *observer = &visit->queue->observer;
    if (!err && visit->expired_name) {
        log_warning("resource expired", LOG_TEXT("name", visit->expired_name),
                    LOG_NUMBER("messages_dropped", visit->backlog));
        observer->expired(observer->arg, visit->expired_name);
    }
    leave(visit);
}

static struct redis_command *build_trim(void *arg, struct error *err)
{
    struct visit *visit = arg;
    const struct resource *resource = catalog_get(visit->queue->catalog, visit->id, err);
    return resource ? task_trim_command(visit->queue, resource->record->slot, 0) : NULL;
}

static void on_trimmed(void *arg, const redisReply *reply, const struct error *err)
{
    struct visit *visit = arg;
    if (!err && reply_is(reply, "more"))
        janitor_plan(visit->queue->janitor, visit->id, 0);
    leave(visit);
}

static void trim(struct visit *visit)
{
    script_run(visit->queue, REDIS_LANE_WORK, build_trim, on_trimmed, visit);
}

static void on_buried(void *arg, size_t moved, const struct error *err)
{
    struct visit *visit = arg;
    const struct resource *source = catalog_get(visit->queue->catalog, visit->id, NULL);
    if (source && err)
        log_warning("dead letters could not be moved",
                    LOG_TEXT("subscription", source->record->name),
                    LOG_TEXT("error", err->message));
    else if (source && moved > 0)
        log_warning("messages dead-lettered", LOG_TEXT("subscription", source->record->name),
                    LOG_NUMBER("count", moved));
    leave(visit);
}

static void on_tended(void *arg, const struct lease *lease, const struct error *err)
{
    struct visit *visit = arg;
    struct queue *queue = visit->queue;
    const struct resource *subscription = err ? NULL : catalog_get(queue->catalog, visit->id, NULL);
    if (!subscription) {
        leave(visit);
        return;
    }
    if (lease->backlog > 0)
        queue_stir(queue, visit->id); /* the safety net for a lost hint */
    visit->last_used = lease->last_used;
    visit->backlog = lease->backlog;

    const Record *record = subscription->record;
    if (lease->count > 0 && record->subscription->dead_letter_policy)
        move_to_dead_letter_topic(queue, subscription, lease->messages, lease->count, on_buried,
                                  visit);
    else if (has_expired(record, lease->last_used, lease->now))
        edit_submit(queue, plan_expiry, on_expired, visit);
    else if (!subscription->slot->topic)
        trim(visit);
    else
        leave(visit);
}

bool chores_start(struct queue *queue, uint64_t id, void (*done)(void *arg), void *arg)
{
    const struct resource *resource = catalog_get(queue->catalog, id, NULL);
    if (!resource)
        return false;
    /* The estimate of Redis's clock only decides whether to ask for the real one. */
    bool has_queue = resource_subscribes(resource);
    if (!resource->record->topic && !has_queue && !has_expired(resource->record, 0, clock_redis()))
        return false;

    struct visit *visit = NEW(struct visit);
    *visit = (struct visit){.queue = queue, .id = id, .done = done, .arg = arg};
    if (resource->record->topic)
        trim(visit);
    else if (has_queue)
        lease_take(queue, &(struct lease_request){.subscription = id}, on_tended, visit);
    else
        edit_submit(queue, plan_expiry, on_expired, visit);
    return true;
}
