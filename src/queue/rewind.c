#include "queue/rewind.h"

#include "base/memory.h"
#include "queue/edit.h"
#include "queue/keys.h"
#include "redis/client.h"
#include "telemetry/log.h"

struct repair {
    struct queue *queue;
    uint64_t slot;
    int64_t revision; /* of its fence, or 0 if it has none */
    bool was_fenced;  /* by the catalog, before the revision was asked for */
    queue_done_fn *done;
    void *arg;
};

static void finish(void *arg, UNUSED int64_t moved, const struct error *err)
{
    struct repair *repair = arg;
    repair->done(repair->arg, err);
    free(repair);
}

/* Whether the slot is in use, and every job that was to fence it has done so. */
static bool is_fenced(const struct catalog *catalog, uint64_t slot)
{
    for (const struct resource *each = catalog_jobs(catalog); each; each = each->next)
        for (size_t i = 0; i < each->record->job->n_slots; i++)
            if (each->record->job->slots[i] == slot)
                return false;
    return catalog_slot(catalog, slot) != NULL;
}

static bool is_needed(const struct repair *repair)
{
    const struct catalog *catalog = repair->queue->catalog;
    if (repair->revision == 0)
        return repair->was_fenced && is_fenced(catalog, repair->slot);
    return repair->revision > catalog_stamp(catalog).version;
}

static bool plan_repair(void *arg, struct edit *edit, UNUSED struct error *err)
{
    const struct repair *repair = arg;
    if (!is_needed(repair))
        return true;
    edit->refence.slot = repair->slot;
    edit->refence.revision = repair->revision;
    const struct slot *slot = catalog_slot(edit->catalog, repair->slot);
    if (repair->revision == 0 && slot->topic)
        log_error("redis has lost a topic's messages",
                  LOG_TEXT("topic", slot->topic->record->name));
    return true;
}

static void on_revision(void *arg, const redisReply *reply, const struct error *err)
{
    struct repair *repair = arg;
    repair->revision = !err && reply->str ? strtoll(reply->str, NULL, 10) : 0;
    if (!err && is_needed(repair))
        edit_submit(repair->queue, plan_repair, finish, repair);
    else
        finish(repair, 0, err);
}

void rewind_repair(struct queue *queue, uint64_t slot, queue_done_fn *done, void *arg)
{
    struct repair *repair = NEW(struct repair);
    *repair = (struct repair){queue, slot, .was_fenced = is_fenced(queue->catalog, slot),
                              .done = done, .arg = arg};
    struct redis_command *command = redis_command("HGET");
    redis_add_text(command, slot_key(slot, "topic").text);
    redis_add_text(command, "revision");
    redis_send(queue->redis, REDIS_LANE_WORK, command, on_revision, repair);
}
