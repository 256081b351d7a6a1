/* window.h - the rate controller: may this POST go to the endpoint now?
 *
 * Pure: outcomes and `now` in, permission out. Embed one struct per endpoint; it owns nothing.
 * docs/rate-control.md explains the policy.
 *
 * After each outcome, each fetch and each wake-up, offer waiting messages to window_admits() in
 * the order of window_preference(). If it refuses one kind (a retry, a fresh message), offer the
 * other. When it refuses both, wait for an outcome or for window_wake_at(). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"
#include "push/rate/breaker.h"
#include "push/rate/hold.h"
#include "push/rate/search.h"

struct window_message {
    int attempt; /* the one about to be made, from 1 */
    bool last;   /* if it fails, the message is dead-lettered */
};

/* Keep it with the POST. Its fields are private. */
struct window_ticket {
    micros sent_at;
    uint32_t round;
    uint32_t restarts;
    bool retry;
    bool probe;
    bool passing; /* it went on top of a full window */
};

enum window_outcome {
    WINDOW_SUCCESS,
    WINDOW_FAILURE,     /* any bad reply, or a connection that broke */
    WINDOW_TIMEOUT,     /* no reply in time */
    WINDOW_UNREACHABLE, /* no connection (DNS, refused, TLS): the message cannot be the cause */
    WINDOW_WITHDRAWN,   /* never really sent, or cancelled: says nothing of the endpoint */
};

enum window_preference {
    WINDOW_RETRIES_FIRST,
    WINDOW_OLDEST_FRESH_FIRST,
    WINDOW_NEWEST_FRESH_FIRST, /* fetch one: a fresh message already buffered is not the newest */
};

enum window_limit {
    WINDOW_SLOW_START,
    WINDOW_OVERLOADED,
    WINDOW_DOWN,
    WINDOW_CAP,
    WINDOW_RETRY_AFTER,
};

/* Its fields are private. */
struct window {
    struct search search;
    struct breaker breaker;
    struct hold hold;
    micros typical;     /* a moving average of the time that a success takes */
    micros sent_at;     /* the latest POST */
    micros finished_at; /* the latest outcome */
    int in_flight;
    int written_off; /* of those, the ones sent before the latest restart: they take no slot */
    uint32_t restarts;
    int vacancies; /* places at the endpoint that successes have left and nothing has taken */
    bool reserved; /* a last attempt waits, and has one of the places that it wants */
    bool answered; /* `typical` is measured, not assumed */
};

/* `cap` is max_in_flight, at least 1. */
void window_init(struct window *window, int cap);
void window_set_cap(struct window *window, int cap);

/* Whether POSTs share connections, and so cost little enough for a larger window to be of use. */
void window_set_multiplexed(struct window *window, bool is_multiplexed);

/* Takes no slot, so the caller may still decide not to send. */
bool window_admits(struct window *window, struct window_message message, micros now);

/* Takes a slot for a message just admitted. Hand every ticket back, once. */
struct window_ticket window_send(struct window *window, struct window_message message, micros now);

/* `retry_after` is the delay that a 429 or 503 asked for, otherwise 0. */
void window_finish(struct window *window, struct window_ticket ticket, enum window_outcome outcome,
                   micros retry_after, micros now);

/* After a refusal at `now`: the next instant, later than `now`, at which the answer may change
 * with no outcome. NEVER if only an outcome can change it. */
micros window_wake_at(const struct window *window, micros now);

/* When a pause that Retry-After asked for ends, or 0. */
micros window_paused_until(const struct window *window);

/* Which messages to fetch and offer first. Take the others when there are none of these. */
enum window_preference window_preference(const struct window *window);

/* How many POSTs may be in flight, from 1 to the cap. Probes and POSTs that have hung
 * since an outage come on top, within the cap. */
int window_size(const struct window *window);
int window_in_flight(const struct window *window);

/* Why a waiting message would be held back. */
enum window_limit window_limit(const struct window *window);
