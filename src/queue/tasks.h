/* tasks.h - the long work that a job can carry. Each is done in slices that are short enough for
 * Redis, safe to repeat, and resumable by any gateway. A slice waits for replicas like a publish,
 * since nobody would repeat the last one if a failover undid it. */
#pragma once

#include "base/buffer.h"
#include "queue/catalog.h"
#include "redis/client.h"

struct task {
    struct queue *queue;
    uint64_t job_id, slot;
    const Job *job;
    JobProgress *progress; /* saved in Redis between slices */

    /* A slice calls this once. NOT_FOUND and FAILED_PRECONDITION end the job for good. */
    void (*slice_done)(struct task *task, bool finished, const struct error *err);

    /* For the task's own use between slices. */
    struct buffer ids, masks;
    int64_t position;
};

void task_trim(struct task *task);
void task_purge(struct task *task);
void task_snapshot(struct task *task);
void task_seek(struct task *task);
void task_redrive(struct task *task);

/* One slice of trim.lua. `snapshot` is a deleted one to forget, or 0. */
struct redis_command *task_trim_command(const struct queue *queue, uint64_t slot,
                                        uint64_t snapshot);

/* The order of a job's message_ids, for qsort(). */
int task_compare_ids(const void *left, const void *right);
