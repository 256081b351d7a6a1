/* jobs.h - carrying a committed edit to the topics' slots.
 *
 * A job stays in the catalog until it is done. It first fences its slots, so that nobody works
 * there with an older catalog, and then does its task. The worker that committed it starts at
 * once; if that one stops, another resumes it. */
#pragma once

#include "queue/edit.h"

struct jobs *jobs_new(void);
void jobs_free(struct jobs *jobs);

/* `done` may be NULL, and may run at once. */
void jobs_run(struct queue *queue, uint64_t job, edit_done_fn *done, void *arg);

/* Runs this worker's share of the jobs that have been waiting for a while. */
void jobs_resume(struct queue *queue);

/* Gives up each job after its current slice. */
void jobs_stop(struct jobs *jobs);
