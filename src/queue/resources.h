/* resources.h - the catalog's records in memory, indexed by name, by ID and by topic. */
#pragma once

#include <uthash.h>

#include "base/clock.h"
#include "base/error.h"
#include "queue/audience.h"
#include "queue/stored.pb-c.h"

/* A topic, subscription, snapshot or job. Any turn of the loop may replace it, so what outlasts
 * a callback keeps its ID, not its address. */
struct resource {
    const Record *record;
    const struct filter *filter;  /* a subscription's */
    struct slot *slot;            /* NULL for a job */
    struct resource *prev, *next; /* among its slot's members, or the jobs */
    struct recipient recipient;   /* if it subscribes */
    micros read_at;
    struct meter *meter; /* borrowed; NULL until metering.c has looked it up */

    const struct parsed *parsed; /* holds `record` and `filter` */
    UT_hash_handle by_name, by_id;
};

/* What shares a topic's keys. It outlives the topic while it has members. */
struct slot {
    uint64_t id;
    struct resource *topic;   /* NULL once deleted */
    struct resource *members; /* its subscriptions and snapshots */
    struct audience audience;
    UT_hash_handle hh;
};

/* A zeroed struct is empty. */
struct resources {
    struct resource *by_name, *by_id, *jobs;
    struct slot *slots;
};

/* From a record's stored bytes. */
struct resource *resource_parse(const void *data, size_t size, struct error *err);
void resource_free(struct resource *resource);

/* Takes `resource`, whose name must be free. */
void resources_add(struct resources *all, struct resource *resource);

/* Gives it back. */
void resources_remove(struct resources *all, struct resource *resource);

void resources_clear(struct resources *all);

struct resource *resources_named(const struct resources *all, const char *name);
struct resource *resources_with_id(const struct resources *all, uint64_t id);
struct slot *resources_slot(const struct resources *all, uint64_t id);

/* Whether it is a subscription that gets what is published. */
bool resource_subscribes(const struct resource *resource);

bool resource_pushes(const struct resource *subscription);

/* Refuses to pull from a push subscription, or to push a pull one. */
bool resource_check_consumer(const struct resource *subscription, bool to_push, struct error *err);

/* How long the subscription keeps an unacked message: its own retention, or its topic's. */
micros resource_retention(const struct resource *subscription);

/* The topic's own retention, or 0. */
micros slot_retention(const struct slot *slot);

/* How long the slot keeps a message for replay, acked or not. */
micros slot_replay_time(const struct slot *slot);

/* Whether a message published now would be kept. With NULL, whether any could be. */
bool slot_keeps(const struct slot *slot, const PubsubMessage *message);
