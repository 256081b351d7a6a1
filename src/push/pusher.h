/* pusher.h - delivers one subscription's messages, on the worker that owns it.
 *
 * The feed leases them, the window and the pacer say when each may go, and the ledger settles it.
 * Whatever happens only fires `pump`, which then looks at everything afresh. */
#pragma once

#include "push/credentials/signer.h"
#include "push/feed.h"

struct pusher;

/* What a worker's pushers share. */
struct push_commons {
    struct queue *queue;
    struct sender *sender;
    struct byte_budget budget;
    struct feed_turns turns;
    const struct credentials *credentials;
    struct token_cache tokens;

    /* The subscription is no longer this worker's to push, and all its leases have ended. */
    void (*finished)(struct push_commons *commons, uint64_t subscription);
};

/* Borrows `commons`. */
struct pusher *pusher_new(struct push_commons *commons, uint64_t subscription);

/* Its messages, settings or owner may have changed. */
void pusher_stir(struct pusher *pusher);

/* commons->credentials has been replaced. */
void pusher_renew_credentials(struct pusher *pusher);

/* Cuts off the POSTs in flight. Their messages use no attempt, unless the endpoint may have them
 * and the subscription does not retry a timeout. */
void pusher_abort(struct pusher *pusher);

/* After `finished`, or once the queue is closed. */
void pusher_free(struct pusher *pusher);
