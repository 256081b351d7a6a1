/* edit.h - changing the catalog.
 *
 * An edit is planned against a fresh copy, and committed only if the catalog has not changed
 * since; otherwise it is planned again. So every rule that a plan checks still holds when it
 * commits. With it goes a job, which carries the change to the topics' slots. */
#pragma once

#include "queue/catalog.h"

struct edit {
    const struct catalog *catalog;
    micros now;         /* on Redis's clock */
    struct arena arena; /* for one planning */
    Job job;            /* a plan may give it a task */

    /* A plan may name a slot to be fenced afresh, with a version above `revision`. */
    struct {
        uint64_t slot;
        int64_t revision;
    } refence;

    struct write *writes;
};

/* May run several times. One that sets a task must write a record in the slot where it works,
 * or refence that. */
typedef bool edit_plan_fn(void *arg, struct edit *edit, struct error *err);

/* Runs when the edit's job has ended. `moved` is how many messages a redrive moved. After
 * UNAVAILABLE the edit may have been committed, and then some gateway will finish its job. */
typedef void edit_done_fn(void *arg, int64_t moved, const struct error *err);

struct editor *editor_new(struct queue *queue);
void editor_free(struct editor *editor);

/* `done` may be NULL. */
void edit_submit(struct queue *queue, edit_plan_fn *plan, edit_done_fn *done, void *arg);

/* The record as this edit would leave it, or NULL. */
const Record *edit_find(const struct edit *edit, const char *name);

/* Calls `visit` with each record as this edit would leave it. */
void edit_visit(const struct edit *edit, void (*visit)(void *arg, const Record *record), void *arg);

/* Both return a record for the plan to fill or change. A new topic gives `slot` as 0. */
Record *edit_create(struct edit *edit, const char *name, uint64_t slot);
Record *edit_change(struct edit *edit, const Record *record);

void edit_delete(struct edit *edit, const Record *record);
