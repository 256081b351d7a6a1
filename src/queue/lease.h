/* lease.h - taking messages from a queue for a while. Push, pull and dead-lettering all do it so.
 */
#pragma once

#include "queue/fetch.h"

/* As in lease.lua. */
enum lease_order {
    LEASE_RETRIES_FIRST,
    LEASE_OLDEST_FIRST,
    LEASE_NEWEST_FIRST,
};

#define LEASE_MOST_MESSAGES 1000

struct lease_request {
    uint64_t subscription;
    size_t messages; /* 0 asks for dead letters instead */
    size_t bytes;    /* about; for a client, one that is larger comes alone */
    micros duration;
    enum lease_order order;

    /* For push. It must then be the subscription's owner, unless that one is `dead_owner`. Both
     * are borrowed until `done`. */
    const char *owner, *dead_owner;
};

/* Valid during the callback. */
struct lease {
    struct message *messages;
    size_t count;
    micros asked_at; /* on clock_now(): the lease runs from no earlier than this */

    /* When there will be more to take. Anything sooner stirs the subscription. */
    micros more_in;

    const char *other_owner; /* if the push lease was refused for that reason, else NULL */
    micros rest;             /* that the last owner left for a new one to wait out, or 0 */
    Limit rest_reason;
    int64_t backlog;
    micros now, last_used; /* on Redis's clock */
};

typedef void lease_done_fn(void *arg, const struct lease *lease, const struct error *err);

void lease_take(struct queue *queue, const struct lease_request *request, lease_done_fn *done,
                void *arg);
