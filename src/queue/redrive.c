/* redrive.c - task_redrive(): walks a subscription of the dead-letter topic once, up to the last
 * message that it had at the start, and moves back what the job asks for. */
#include "base/memory.h"
#include "model/filter.h"
#include "queue/inspect.h"
#include "queue/move.h"
#include "queue/tasks.h"

#define SLICE 512

int task_compare_ids(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static bool names(const Job *job, uint64_t id)
{
    return bsearch(&id, job->message_ids, job->n_message_ids, sizeof id, task_compare_ids);
}

static bool is_wanted(const struct task *task, const struct resource *target,
                      const struct filter *filter, const struct message *message)
{
    const Job *job = task->job;
    const Origin *origin = message->origin;
    return message->position <= task->progress->last_id && origin &&
           strcmp(origin->subscription, target->record->name) == 0 &&
           (job->n_message_ids == 0 || names(job, message->id) || names(job, origin->message_id)) &&
           filter_matches(filter, message->content);
}

static void on_moved(void *arg, size_t moved, const struct error *err)
{
    struct task *task = arg;
    JobProgress *progress = task->progress;
    progress->moved += (int64_t)moved;
    if (!err)
        progress->next_id = (uint64_t)task->position;
    task->slice_done(task, !err && (task->position == 0 || progress->next_id > progress->last_id),
                     err);
}

static void on_peeked(void *arg, const struct peek *peek, const struct error *err)
{
    struct task *task = arg;
    struct arena arena = {0};
    struct error gone;
    const struct resource *target =
        catalog_attached(task->queue->catalog, task->job->subscription, &gone);
    const struct filter *filter = filter_parse(task->job->filter, &arena, &gone);
    if (err || !target || !filter) {
        arena_clear(&arena);
        task->slice_done(task, false, err ? err : &gone);
        return;
    }
    if (task->progress->last_id == 0)
        task->progress->last_id = peek->last_id;
    task->position = (int64_t)peek->next;

    size_t count = 0;
    for (size_t i = 0; i < peek->count; i++)
        if (is_wanted(task, target, filter, &peek->messages[i]))
            peek->messages[count++] = peek->messages[i];
    arena_clear(&arena);

    if (count > 0)
        move_back(task->queue, task->job->dead_letter_subscription, target, peek->messages, count,
                  on_moved, task);
    else
        on_moved(task, 0, NULL);
}

void task_redrive(struct task *task)
{
    inspect_messages(task->queue, task->job->dead_letter_subscription, task->progress->next_id,
                     SLICE, on_peeked, task);
}
