/* ledger.h - a push subscription's open leases: it keeps them alive, and tells Redis how each
 * ended. What Redis has not confirmed is sent again, so an outage forgets no ack. */
#pragma once

#include "push/parcel.h"
#include "queue/settle.h"

/* Memory for messages, shared by a worker's subscriptions. */
struct byte_budget {
    size_t total, used;
};

struct ledger {
    struct queue *queue;
    uint64_t subscription;
    struct byte_budget *budget;
    size_t bytes;    /* of its parcels, in stock or in flight */
    bool is_ordered; /* set by its user: a key's next message waits for each ack */

    struct parcel *in_flight;
    struct settlement pending;     /* not sent yet */
    struct settlement unconfirmed; /* kept to be sent again, should it fail */
    bool is_sending, has_failed;   /* of `unconfirmed` */
    bool is_overdue;               /* a flush found `unconfirmed` in its way */
    int pending_parcels;
    micros pressing_at; /* from then on, `pending` must reach Redis ahead of any lease */
    struct timer *flush, *renewal;

    struct timer *progress; /* borrowed: fired when Redis has confirmed something */
};

void ledger_init(struct ledger *ledger, struct queue *queue, uint64_t subscription,
                 struct byte_budget *budget, struct timer *progress);

/* Nothing may be in flight or sending. */
void ledger_destroy(struct ledger *ledger);

/* Counts a new parcel's bytes. */
void ledger_admit(struct ledger *ledger, const struct parcel *parcel);

/* Takes a parcel whose POST is starting, and bars it from being written once the message or the
 * subscription could be another worker's. */
void ledger_launch(struct ledger *ledger, struct parcel *parcel);

/* Stops counting the bytes of a parcel whose body has been written and freed. */
void ledger_unload(struct ledger *ledger, struct parcel *parcel);

/* Ends a parcel's lease and frees it. One from the stock must be out of its list. */
void ledger_close(struct ledger *ledger, struct parcel *parcel, enum settle_action action,
                  micros delay, const char *why);

/* Steps are gathered for a while, since each write costs Redis a sync. These end that wait: the
 * first at once, the second at the end of the loop's turn. */
void ledger_flush(struct ledger *ledger);
void ledger_hurry(struct ledger *ledger);

/* Call it just before a lease, which then shares a sync with whatever cannot wait. A few recent
 * acks can, so that a trickle does not run a script for each. */
void ledger_precede_lease(struct ledger *ledger, micros now);

/* Whether Redis has failed to confirm something. Leasing then could fetch an acked message. */
bool ledger_is_behind(const struct ledger *ledger);

bool ledger_is_settled(const struct ledger *ledger);
