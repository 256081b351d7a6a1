/* token.h - a worker's access tokens. Subscriptions with the same source share a token, which is
 * fetched when one of them has something to send and renewed before it expires. */
#pragma once

#include "base/timer.h"
#include "push/credentials/token_source.h"
#include "push/transport/sender.h"

/* Zeroed but for `sender` at first, and empty once its users are gone. */
struct token_cache {
    struct sender *sender;
    struct token *tokens;
};

/* One subscription's share in a token. */
struct token_user;

/* Keeps no pointer to `source` or `audience`. Fires `wake` whenever a fetch has ended. */
struct token_user *token_join(struct token_cache *cache, const struct token_source *source,
                              const char *audience, struct timer *wake);

/* Accepts NULL. */
void token_leave(struct token_user *user);

/* Gives "Bearer " and the token, valid for this turn, and starts a fetch if one is due. Or gives
 * NULL, with why and with when to ask again unless woken. `source` and `audience` are as they were
 * on joining. */
const char *token_get(struct token_user *user, const struct token_source *source,
                      const char *audience, micros now, micros *retry_at, struct error *why);

/* A request that began at `sent_at` got 401. */
void token_reject(struct token_user *user, micros sent_at, micros now);
