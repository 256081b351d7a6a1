/* parcel.h - one leased message, ready to POST. It is in one list at a time: a feed's stock, and
 * then its ledger's POSTs in flight. */
#pragma once

#include "push/rate/window.h"
#include "push/transport/request.h"
#include "queue/fetch.h"

/* Leases are short, and renewed while a POST runs, so that a dead gateway's messages move on
 * quickly whatever the ack deadline. */
#define PARCEL_LEASE (7 * SECOND)

/* The age at which a lease is renewed or, if its POST has not begun, given back. */
#define PARCEL_STALE (2 * SECOND)

struct parcel {
    struct claim claim;
    uint64_t message_id;
    struct window_message attempt;
    micros leased_at;
    struct request request; /* the sender takes it */
    const char *refusal;    /* why it can never be sent, or NULL */
    size_t size;

    /* Once sent. */
    struct endpoint *endpoint;
    struct window_ticket ticket;
    micros sent_at;
    struct buffer secrets; /* that went with it, for scrub_text() */

    struct parcel *prev, *next;
};
