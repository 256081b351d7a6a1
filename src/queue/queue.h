/* queue.h - one worker's view of everything that is in Redis.
 *
 * The modules of this directory all work on it. Their callbacks run once, on the worker's loop,
 * and never from inside the call that was given them unless its header says so. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct event_base;
struct redis_target;

struct queue_observer {
    /* Redis is usable and the catalog loaded, or with `err`, not. `wiped` says that this catalog
     * is not the one last seen. */
    void (*changed_state)(void *arg, const struct error *err, bool wiped);
    /* Something about the subscription may have changed: its messages, settings, owner or
     * existence. It must only take note, and act later. */
    void (*stirred)(void *arg, uint64_t subscription);
    /* This worker has deleted a subscription or snapshot whose time was up. */
    void (*expired)(void *arg, const char *name);
    void *arg;
};

/* This worker's place in the fleet. */
struct seat {
    uint64_t gateway;
    int worker, workers;
};

struct queue {
    struct event_base *base;
    struct redis *redis;
    char *hint_channel;
    const struct keyring *keyring; /* or NULL; its owner may replace it between turns */
    struct metering *metering;     /* its owner sets it before the first turn */
    struct catalog *catalog;
    struct editor *editor;
    struct fleet *fleet;
    struct janitor *janitor;
    struct jobs *jobs;
    struct orphans *orphans;
    struct publisher *publisher;

    struct queue_observer observer;
    struct error trouble; /* why it is not ready, or STATUS_OK */
};

typedef void queue_done_fn(void *arg, const struct error *err);

/* Borrows `base` and `target`. */
struct queue *queue_new(struct event_base *base, const struct redis_target *target,
                        struct seat seat, const struct queue_observer *observer);

/* Fails all that is pending. Call it once the loop has ended, before freeing the queue's users. */
void queue_close(struct queue *queue);

void queue_free(struct queue *queue);

/* For this directory: tell the observer. */
void queue_set_state(struct queue *queue, const struct error *err, bool wiped);
void queue_stir(struct queue *queue, uint64_t subscription);
void queue_stir_all(struct queue *queue);
