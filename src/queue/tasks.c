#include "queue/tasks.h"

#include "model/times.h"
#include "queue/batching.h"
#include "queue/fetch.h"
#include "queue/keys.h"
#include "queue/script.h"

#define LATEST_TIME ((micros)1 << 53)

static void on_slice(void *arg, const redisReply *reply, const struct error *err)
{
    struct task *task = arg;
    task->slice_done(task, !err && reply_is(reply, "ok"), err);
}

struct redis_command *task_trim_command(const struct queue *queue, uint64_t slot, uint64_t snapshot)
{
    struct redis_command *command = script_in_slot(queue, &script_trim, slot);
    redis_add_text(command, snapshot ? id_text(snapshot).text : "");
    redis_add_number(command, catalog_slot(queue->catalog, slot) == NULL);
    return command;
}

static struct redis_command *build_trim(void *arg, UNUSED struct error *err)
{
    struct task *task = arg;
    return task_trim_command(task->queue, task->slot, task->job->snapshot);
}

void task_trim(struct task *task)
{
    script_run(task->queue, REDIS_LANE_PUBLISH, build_trim, on_slice, task);
}

static struct redis_command *build_purge(void *arg, UNUSED struct error *err)
{
    struct task *task = arg;
    struct redis_command *command = script_in_slot(task->queue, &script_purge, task->slot);
    redis_add_text(command, id_text(task->job->subscription).text);
    return command;
}

static void on_purged(void *arg, const redisReply *reply, const struct error *err)
{
    if (!err && reply_is(reply, "ok"))
        task_trim(arg);
    else
        on_slice(arg, reply, err);
}

void task_purge(struct task *task)
{
    script_run(task->queue, REDIS_LANE_PUBLISH, build_purge, on_purged, task);
}

/* A job that has ended must not run again, since a later one may have begun. */
static const struct resource *subscription_of(const struct task *task, struct error *err)
{
    const struct catalog *catalog = task->queue->catalog;
    return catalog_get(catalog, task->job_id, err)
               ? catalog_attached(catalog, task->job->subscription, err)
               : NULL;
}

static struct redis_command *build_snapshot(void *arg, struct error *err)
{
    struct task *task = arg;
    const struct resource *subscription = subscription_of(task, err);
    if (!subscription)
        return NULL;
    struct redis_command *command =
        script_on_subscription(task->queue, &script_snapshot, subscription);
    redis_add_text(command, id_text(task->job->snapshot).text);
    return command;
}

void task_snapshot(struct task *task)
{
    script_run(task->queue, REDIS_LANE_PUBLISH, build_snapshot, on_slice, task);
}

/* A topic's retention opens all that it kept; a subscription's, only what came since it was made.
 */
static void pack_seek_bounds(struct buffer *out, const Job *job,
                             const struct resource *subscription)
{
    const Record *record = subscription->record;
    micros by_topic = slot_retention(subscription->slot);
    micros by_subscription = record->subscription->retain_acked_messages
                                 ? duration_micros(record->subscription->message_retention_duration)
                                 : 0;
    pack_number(out, MIN(MAX(job->time, 0), LATEST_TIME));
    pack_number(out, by_topic);
    pack_number(out, by_subscription);
    pack_number(out, record->created);
}

static struct redis_command *build_seek(void *arg, struct error *err)
{
    struct task *task = arg;
    const struct resource *subscription = subscription_of(task, err);
    if (!subscription)
        return NULL;
    struct buffer bounds = {0};
    pack_seek_bounds(&bounds, task->job, subscription);

    struct redis_command *command = script_on_subscription(task->queue, &script_seek, subscription);
    redis_add_number(command, (int64_t)(task->job_id >> 12 | 1)); /* fits a Lua number */
    redis_add_text(command, task->job->snapshot ? id_text(task->job->snapshot).text : "");
    script_add_packed(command, &bounds);
    redis_add_number(command, task->ids.size > 0 ? task->position : -1);
    for (size_t i = 0; i < task->ids.size / sizeof(uint64_t); i++) {
        redis_add_number(command, ((int64_t *)task->ids.data)[i]);
        redis_add_number(command, ((int32_t *)task->masks.data)[i]);
    }
    return command;
}

static void on_seek_batches(void *arg, Batch **batches, const struct error *err)
{
    struct task *task = arg;
    const struct resource *subscription = subscription_of(task, NULL);
    uint32_t *masks = (uint32_t *)task->masks.data;
    for (size_t i = 0; !err && subscription && i < task->masks.size / sizeof *masks; i++)
        if (batches[i])
            masks[i] = batching_match(batches[i], BATCH_ALL, subscription->filter);
    task->slice_done(task, false, err);
}

static void on_seek_listed(void *arg, const redisReply *reply, const struct error *err)
{
    struct task *task = arg;
    task->ids.size = task->masks.size = 0;
    if (err || reply_is(reply, "ok")) {
        on_slice(task, reply, err);
        return;
    }
    const redisReply *slice = reply_item(reply, 2);
    task->position = reply_number(reply, 1);
    for (size_t i = 0; i < slice->elements; i++) {
        buffer_add(&task->ids, &(uint64_t){strtoull(reply_text(slice, i), NULL, 10)},
                   sizeof(uint64_t));
        buffer_add(&task->masks, &(uint32_t){UINT32_MAX}, sizeof(uint32_t));
    }

    const struct resource *subscription = subscription_of(task, NULL);
    bool replays = reply_number(reply, 3);
    if (replays && subscription && !filter_is_empty(subscription->filter))
        fetch_batches(task->queue, task->slot, (uint64_t *)task->ids.data, slice->elements,
                      on_seek_batches, task);
    else
        task->slice_done(task, false, NULL);
}

void task_seek(struct task *task)
{
    script_run(task->queue, REDIS_LANE_PUBLISH, build_seek, on_seek_listed, task);
}
