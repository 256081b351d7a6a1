/* pusher_state.h - a pusher's insides, for pusher.c and its two halves: sending.c and restock.c. */
#pragma once

#include "push/endpoint.h"
#include "push/pusher.h"
#include "push/rate/pacer.h"
#include "push/reporter.h"
#include "push/tenure.h"
#include "queue/catalog.h"

struct pusher {
    struct push_commons *commons;
    uint64_t subscription;
    struct timer *pump;

    struct ledger ledger;
    struct feed feed;
    struct reporter reporter;
    struct tenure tenure;
    struct pacer pacer;
    struct endpoint *endpoint; /* NULL until there is something to send */
    struct signer *signer;     /* NULL without credentials */

    Record *resolved; /* the record with its secret URL put in, or NULL; in `arena` */
    struct arena arena;

    bool was_stirred, has_new_credentials; /* since the last pump */
    bool is_mine;                          /* as the fleet ranked it at the last stir */
    bool is_seizing;                       /* from an owner that has not resigned */
    bool lacks_credentials;                /* when it last tried to sign */
    micros settings_updated;               /* of the record that it follows */
    enum window_preference preference;     /* that the stock was fetched by */
    micros backs_off_until;                /* after a POST that was no attempt */
    micros launched_at;                    /* the latest POST */
    micros answered_at;                    /* of the latest outcome, if it was a reply, else 0 */
    double recently_sent;                  /* a count that fades, as of `counted_at` */
    micros counted_at;
};
