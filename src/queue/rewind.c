#include "queue/rewind.h"

#include "base/memory.h"
#include "queue/edit.h"
#include "queue/keys.h"
#include "redis/client.h"

struct repair {
    struct queue *queue;
    uint64_t slot;
    int64_t revision;
    queue_done_fn *done;
    void *arg;
};

static void finish(void *arg, UNUSED int64_t moved, const struct error *err)
{
    struct repair *repair = arg;
    repair->done(repair->arg, err);
    free(repair);
}

static bool is_ahead(const struct repair *repair)
{
    return repair->revision > catalog_stamp(repair->queue->catalog).version;
}

static bool plan_overtaking(void *arg, struct edit *edit, UNUSED struct error *err)
{
    const struct repair *repair = arg;
    if (is_ahead(repair)) {
        edit->overtake.slot = repair->slot;
        edit->overtake.revision = repair->revision;
    }
    return true;
}

static void on_revision(void *arg, const redisReply *reply, const struct error *err)
{
    struct repair *repair = arg;
    repair->revision = !err && reply->str ? strtoll(reply->str, NULL, 10) : 0;
    if (is_ahead(repair))
        edit_submit(repair->queue, plan_overtaking, finish, repair);
    else
        finish(repair, 0, err);
}

void rewind_repair(struct queue *queue, uint64_t slot, queue_done_fn *done, void *arg)
{
    struct repair *repair = NEW(struct repair);
    *repair = (struct repair){queue, slot, .done = done, .arg = arg};
    struct redis_command *command = redis_command("HGET");
    redis_add_text(command, slot_key(slot, "topic").text);
    redis_add_text(command, "revision");
    redis_send(queue->redis, REDIS_LANE_WORK, command, on_revision, repair);
}
