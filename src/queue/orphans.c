#include "queue/orphans.h"

#include <utlist.h>

#include "base/memory.h"
#include "queue/edit.h"
#include "queue/keys.h"
#include "redis/client.h"

struct orphan {
    uint64_t id, slot;
    bool is_snapshot;
    struct orphan *prev, *next;
};

struct orphans {
    struct queue *queue;
    struct orphan *line;
    bool is_sweeping; /* the first in line */
};

static void on_swept(void *arg, UNUSED int64_t moved, const struct error *err)
{
    struct orphans *orphans = arg;
    struct orphan *first = orphans->line;
    orphans->is_sweeping = false;
    DL_DELETE(orphans->line, first);
    if (err) {
        DL_APPEND(orphans->line, first);
    } else {
        free(first);
        orphans_sweep(orphans);
    }
}

/* The job is the one that a deletion would have had. */
static bool plan_removal(void *arg, struct edit *edit, UNUSED struct error *err)
{
    const struct orphan *orphan = ((struct orphans *)arg)->line;
    if (catalog_get(edit->catalog, orphan->id, NULL))
        return true;
    edit->refence.slot = orphan->slot;
    if (orphan->is_snapshot) {
        edit->job.task = JOB__TASK__TRIM;
        edit->job.snapshot = orphan->id;
    } else {
        edit->job.task = JOB__TASK__PURGE;
        edit->job.subscription = orphan->id;
    }
    return true;
}

static void on_looked_for(void *arg, const redisReply *reply, const struct error *err)
{
    struct orphans *orphans = arg;
    if (!err && reply->integer > 0)
        edit_submit(orphans->queue, plan_removal, on_swept, orphans);
    else
        on_swept(orphans, 0, err);
}

void orphans_sweep(struct orphans *orphans)
{
    const struct orphan *first = orphans->line;
    if (!first || orphans->is_sweeping)
        return;
    orphans->is_sweeping = true;
    struct key key = first->is_snapshot ? snapshot_key(first->slot, first->id)
                                        : subscription_key(first->slot, first->id, "");
    struct redis_command *command = redis_command("EXISTS");
    redis_add_text(command, key.text);
    /* This lane puts it behind the publishes that are under way. */
    redis_send(orphans->queue->redis, REDIS_LANE_PUBLISH, command, on_looked_for, orphans);
}

void orphans_note(struct orphans *orphans, const Record *record)
{
    if (!record->subscription && !record->snapshot)
        return;
    struct orphan *orphan = NEW(struct orphan);
    *orphan = (struct orphan){record->id, record->slot, .is_snapshot = record->snapshot != NULL};
    DL_APPEND(orphans->line, orphan);
}

struct orphans *orphans_new(struct queue *queue)
{
    struct orphans *orphans = NEW(struct orphans);
    orphans->queue = queue;
    return orphans;
}

void orphans_free(struct orphans *orphans)
{
    struct orphan *orphan, *next;
    DL_FOREACH_SAFE(orphans->line, orphan, next)
        free(orphan);
    free(orphans);
}
