/* audience.h - a topic's subscriptions, arranged so that a publish need not ask every filter. One
 * whose filter requires an attribute to have some value is found by that value. */
#pragma once

#include "model/filter.h"
#include "queue/stored.pb-c.h"

/* A subscription's place in an audience. */
struct recipient {
    uint64_t subscription;
    const struct filter *filter;
    struct section *section;
    struct recipient *prev, *next;
};

/* A zeroed struct is empty, and an empty one holds no memory. */
struct audience {
    struct recipient *always_asked;
    struct section *sections;
};

/* Borrows `recipient`, whose subscription and filter are set, until it leaves. */
void audience_join(struct audience *audience, struct recipient *recipient);
void audience_leave(struct audience *audience, struct recipient *recipient);

/* `mask` is the messages that the subscription gets, and is not 0. */
typedef void audience_share_fn(void *arg, uint64_t subscription, uint32_t mask);

/* Calls `share` once for each subscription that gets any of the batch. */
void audience_deal(const struct audience *audience, const Batch *batch, audience_share_fn *share,
                   void *arg);
