/* feed.h - a push subscription's stock of leased messages, fetched a little ahead of need so that
 * Redis works in batches and a free slot never waits for it. */
#pragma once

#include "push/halt.h"
#include "push/ledger.h"
#include "queue/lease.h"

/* A worker's feeds take turns at Redis, so that none waits long behind the others. */
struct feed_lane {
    int fetching;
    struct feed *waiting;
};

/* Those whose endpoints are not answering have a narrow lane of their own. */
struct feed_turns {
    struct feed_lane wide, narrow;
};

enum feed_state {
    FEED_IDLE,
    FEED_AWAITING_TURN,
    FEED_FETCHING,
};

struct feed {
    struct ledger *ledger;
    struct feed_turns *turns;

    struct parcel *retries, *fresh;
    size_t count, bytes;

    micros more_at; /* when Redis will have more, as far as is known */
    enum feed_state state;
    bool was_stirred, was_emptied; /* since the latest fetch began */
    bool lacks_budget;             /* that fetch got nothing, for want of memory */
    bool has_had_work;             /* ever */
    bool may_have_fresh;           /* in Redis: messages that have had no attempt */
    bool is_proven;                /* set by its user: the endpoint is answering */

    const Subscription *resolved; /* set by its user if the catalog has a stand-in for the URL */

    struct feed_lane *lane;    /* where it is fetching or waiting */
    struct feed_lane *offered; /* the lane that has called it, until it has answered */
    enum lease_order order;
    size_t appetite, reserved; /* bytes */
    size_t too_little;         /* bytes that the next message is known not to fit in */

    char *other_owner; /* who last stood in the way, and since when */
    micros other_owner_since;
    struct halt inherited; /* from the last owner: a rate limit or a Retry-After */

    struct feed *prev, *next;
};

/* Fires the ledger's `progress` whenever there may be reason to look again. */
void feed_init(struct feed *feed, struct ledger *ledger, struct feed_turns *turns);

/* It must not be fetching. */
void feed_destroy(struct feed *feed);

/* Redis may have more than was known. */
void feed_stir(struct feed *feed);

/* Fetches up to `count` more if it can. Returns when to ask again, unless told sooner. */
micros feed_fetch(struct feed *feed, enum lease_order order, size_t count, micros now);

/* Call it after each `progress`, so that a turn which was not wanted goes to the next in line. */
void feed_pass_turn(struct feed *feed);

/* Takes it out of the stock. */
void feed_take(struct feed *feed, struct parcel *parcel);

/* Gives back what has waited too long. Returns when the next will have. */
micros feed_drop_stale(struct feed *feed, micros now);

/* Gives back all the stock, and what is being fetched. */
void feed_empty(struct feed *feed);
