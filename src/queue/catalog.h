/* catalog.h - a worker's copy of the catalog, which is the authority on resources.
 *
 * The copy is always the catalog as it was at one version. It follows hints, and the scripts of a
 * topic's slot refuse a version that is too old for them, so nothing depends on it being fresh. */
#pragma once

#include "queue/queue.h"
#include "queue/resources.h"

struct catalog *catalog_new(struct queue *queue);
void catalog_free(struct catalog *catalog);

/* Catches up with every change made before this call. `done` may be NULL. */
void catalog_refresh(struct catalog *catalog, queue_done_fn *done, void *arg);

/* Reads all of it again, since a Redis that was away may have lost its last writes. */
void catalog_reload(struct catalog *catalog);

struct catalog_stamp {
    int64_t epoch, version;
    micros time; /* Redis's, at the last refresh */
};

struct catalog_stamp catalog_stamp(const struct catalog *catalog);

/* Each returns NULL if there is none, and then fills `err` unless that is NULL. */
const struct resource *catalog_find(const struct catalog *catalog, const char *name,
                                    struct error *err);
const struct resource *catalog_get(const struct catalog *catalog, uint64_t id, struct error *err);

/* The same, but a subscription that is detached is an error too. */
const struct resource *catalog_attached(const struct catalog *catalog, uint64_t id,
                                        struct error *err);

const struct slot *catalog_slot(const struct catalog *catalog, uint64_t id);

/* All resources, jobs included, in no useful order. */
const struct resource *catalog_first(const struct catalog *catalog);
const struct resource *catalog_next(const struct resource *resource);

/* The jobs, linked by `next`. */
const struct resource *catalog_jobs(const struct catalog *catalog);

/* Whether a job with this task is at work on the subscription or snapshot. */
bool catalog_is_busy(const struct catalog *catalog, uint64_t id, Job__Task task);

/* The topic that the subscription dead-letters to, if it has one that could keep a message. */
const struct resource *catalog_dead_letter_topic(const struct catalog *catalog,
                                                 const struct resource *subscription);
