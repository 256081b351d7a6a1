#include "queue/jobs.h"

#include <utlist.h>

#include "base/memory.h"
#include "model/wire.h"
#include "queue/fleet.h"
#include "queue/keys.h"
#include "queue/script.h"
#include "queue/tasks.h"

#define CLAIM_TIME (5 * SECOND)

struct run {
    struct task task;
    struct arena arena;
    size_t fences_left;
    bool has_claimed;
    struct error result;
    edit_done_fn *done;
    void *arg;
    struct run *prev, *next;
};

struct fence {
    struct run *run;
    uint64_t slot;
};

struct jobs {
    struct run *runs;
    bool stopped;
};

static void (*const tasks[])(struct task *) = {
    [JOB__TASK__TRIM] = task_trim,         [JOB__TASK__PURGE] = task_purge,
    [JOB__TASK__SNAPSHOT] = task_snapshot, [JOB__TASK__SEEK] = task_seek,
    [JOB__TASK__REDRIVE] = task_redrive,
};

static void stop(struct run *run, const struct error *err)
{
    DL_DELETE(run->task.queue->jobs->runs, run);
    if (run->done)
        run->done(run->arg, run->task.progress->moved, err);
    buffer_clear(&run->task.ids);
    buffer_clear(&run->task.masks);
    arena_clear(&run->arena);
    free(run);
}

static bool plan_removal(void *arg, struct edit *edit, UNUSED struct error *err)
{
    struct run *run = arg;
    const struct resource *job = catalog_get(edit->catalog, run->task.job_id, NULL);
    if (job)
        edit_delete(edit, job->record);
    return true;
}

/* Another job may have removed a slot while this one, with an older catalog, fenced it back into
 * being or still had records there. The catalog is now new enough to tell. */
static void remove_abandoned_slots(const struct task *task)
{
    for (size_t i = 0; i < task->job->n_slots; i++)
        if (!catalog_slot(task->queue->catalog, task->job->slots[i]))
            redis_send(task->queue->redis, REDIS_LANE_WORK,
                       task_trim_command(task->queue, task->job->slots[i], 0), NULL, NULL);
}

static void drop_claim(const struct run *run)
{
    struct redis_command *command = redis_command("UNLINK");
    redis_add_text(command, job_key(run->task.job_id).text);
    redis_send(run->task.queue->redis, REDIS_LANE_WORK, command, NULL, NULL);
}

/* The work is done even if its record could not be removed: whoever resumes it will see that. */
static void on_removed(void *arg, UNUSED int64_t moved, const struct error *err)
{
    struct run *run = arg;
    if (!err)
        remove_abandoned_slots(&run->task);
    if (!err && run->has_claimed)
        drop_claim(run);
    stop(run, run->result.status != STATUS_OK ? &run->result : NULL);
}

static void end(struct run *run)
{
    edit_submit(run->task.queue, plan_removal, on_removed, run);
}

static void take_progress(struct run *run, const redisReply *reply)
{
    struct error unreadable;
    struct arena arena = {0};
    const JobProgress *saved = wire_unpack_stored(&job_progress__descriptor, reply_text(reply, 1),
                                                  reply->element[1]->len, &arena, &unreadable);
    if (saved) {
        run->task.progress->next_id = saved->next_id;
        run->task.progress->last_id = saved->last_id;
        run->task.progress->moved = saved->moved;
    }
    arena_clear(&arena);
}

static void on_claimed(void *arg, const redisReply *reply, const struct error *err)
{
    struct run *run = arg;
    static const struct error handed_over = {
        STATUS_UNAVAILABLE, "The work has begun, and will go on without this call."};
    if (err || reply_is(reply, "taken") || run->task.queue->jobs->stopped) {
        stop(run, err ? err : &handed_over);
        return;
    }
    take_progress(run, reply);
    tasks[run->task.job->task](&run->task);
}

static void claim(struct run *run, redis_done_fn *done)
{
    run->has_claimed = true;
    struct queue *queue = run->task.queue;
    const JobProgress *progress = run->task.progress;
    struct redis_command *command = redis_script_command(&script_job_claim, 1);
    redis_add_text(command, job_key(run->task.job_id).text);
    redis_add_text(command, fleet_name(queue->fleet));
    redis_add_number(command, CLAIM_TIME);
    job_progress__pack(progress, redis_add_room(command, job_progress__get_packed_size(progress)));
    redis_send(queue->redis, REDIS_LANE_PUBLISH, command, done, run);
}

static void on_slice_done(struct task *task, bool finished, const struct error *err)
{
    struct run *run = CONTAINER_OF(task, struct run, task);
    if (err && (err->status == STATUS_NOT_FOUND || err->status == STATUS_FAILED_PRECONDITION)) {
        run->result = *err;
        end(run);
    } else if (err) {
        stop(run, err);
    } else if (finished) {
        end(run);
    } else {
        claim(run, on_claimed);
    }
}

static void on_fenced(void *arg, UNUSED const redisReply *reply, const struct error *err)
{
    struct run *run = ((struct fence *)arg)->run;
    if (err)
        run->result = *err;
    if (--run->fences_left > 0)
        return;
    if (run->result.status != STATUS_OK)
        stop(run, &run->result);
    else if (run->task.job->task == JOB__TASK__NONE)
        end(run);
    else
        claim(run, on_claimed);
}

static struct redis_command *build_fence(void *arg, UNUSED struct error *err)
{
    const struct fence *fence = arg;
    const struct queue *queue = fence->run->task.queue;
    const struct slot *slot = catalog_slot(queue->catalog, fence->slot);
    struct redis_command *command = script_in_slot(queue, &script_fence, fence->slot);
    redis_add_number(command, slot ? slot_replay_time(slot) : 0);
    return command;
}

static void fence_all(struct run *run)
{
    const Job *job = run->task.job;
    struct fence *fences = arena_alloc(&run->arena, job->n_slots * sizeof *fences);
    run->fences_left = job->n_slots;
    for (size_t i = 0; i < job->n_slots; i++) {
        fences[i] = (struct fence){run, job->slots[i]};
        script_run(run->task.queue, REDIS_LANE_PUBLISH, build_fence, on_fenced, &fences[i]);
    }
}

static struct run *run_new(struct queue *queue, const Record *record)
{
    struct run *run = NEW(struct run);
    const Job *copy = wire_copy(record->job, &run->arena);
    run->task = (struct task){queue,
                              record->id,
                              copy->slots[0],
                              copy,
                              wire_new(&job_progress__descriptor, &run->arena),
                              .slice_done = on_slice_done};
    DL_APPEND(queue->jobs->runs, run);
    return run;
}

void jobs_run(struct queue *queue, uint64_t job, edit_done_fn *done, void *arg)
{
    const struct resource *resource = catalog_get(queue->catalog, job, NULL);
    if (!resource) {
        if (done)
            done(arg, 0, NULL); /* another worker has finished it already */
        return;
    }
    struct run *run = run_new(queue, resource->record);
    run->done = done;
    run->arg = arg;
    fence_all(run);
}

static void on_rechecked(void *arg, const struct error *err)
{
    struct run *run = arg;
    if (err) {
        stop(run, err);
    } else if (catalog_get(run->task.queue->catalog, run->task.job_id, NULL)) {
        fence_all(run);
    } else {
        drop_claim(run);
        stop(run, NULL);
    }
}

static void on_adopted(void *arg, const redisReply *reply, const struct error *err)
{
    struct run *run = arg;
    if (err || reply_is(reply, "taken")) {
        stop(run, err);
        return;
    }
    take_progress(run, reply);
    catalog_refresh(run->task.queue->catalog, on_rechecked, run);
}

/* A job may have been left because no replica had its edit, which must not reach a slot while a
 * failover could undo it. The claim comes first, since it waits for the same replicas. */
void jobs_resume(struct queue *queue)
{
    struct jobs *jobs = queue->jobs;
    for (const struct resource *each = catalog_jobs(queue->catalog); each; each = each->next) {
        struct run *run;
        uint64_t id = each->record->id;
        DL_SEARCH_SCALAR(jobs->runs, run, task.job_id, id);
        if (!run && clock_now() - each->read_at > SECOND && fleet_is_mine(queue->fleet, id))
            claim(run_new(queue, each->record), on_adopted);
    }
}

struct jobs *jobs_new(void)
{
    return NEW(struct jobs);
}

void jobs_stop(struct jobs *jobs)
{
    jobs->stopped = true;
}

void jobs_free(struct jobs *jobs)
{
    free(jobs);
}
