/* survey.h - reads the backlogs of many subscriptions, a few at a time, so that deliveries that
 * share the way to Redis never wait behind more than those few. */
#pragma once

#include "queue/backlog.h"

/* The caller zeroes it, fills in the first part, and keeps it until `done`. */
struct survey {
    struct queue *queue;
    const uint64_t *subscriptions;
    size_t count;
    /* For each that still exists, in any order. `index` is its place in `subscriptions`. */
    void (*found)(void *arg, size_t index, const struct resource *subscription,
                  const struct backlog *backlog);
    queue_done_fn *done; /* the first error ends the survey */
    void *arg;

    size_t next, unanswered;
    struct error failure;
};

/* If there is nothing to read, `done` runs at once. */
void survey_run(struct survey *survey);

/* Asks no more. `done` still follows the replies that are owed. */
void survey_stop(struct survey *survey);
