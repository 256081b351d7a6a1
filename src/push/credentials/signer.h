/* signer.h - puts one subscription's credentials on its requests. */
#pragma once

#include "push/credentials/credentials.h"
#include "push/credentials/token.h"
#include "queue/stored.pb-c.h"

struct signer;

/* NULL if the subscription has no credentials, and no secret `url` as its endpoint. Once
 * `credentials` is replaced or the record changes, a signer must not prepare or sign; make the next
 * one first, so that its token is kept. Fires `wake` when a token that it waits for may have come.
 */
struct signer *signer_new(const struct credentials *credentials, const Record *record,
                          const struct secret_url *url, struct token_cache *tokens,
                          struct timer *wake);

/* Accepts NULL. */
void signer_free(struct signer *signer);

/* NULL if it can sign now. Otherwise why not, valid until the next call, and in *retry_at when to
 * ask again unless woken. */
const char *signer_prepare(struct signer *signer, micros now, micros *retry_at);

/* Follows a signer_prepare() that gave NULL. Notes in `secrets` what a reply must not reveal. */
void signer_sign(struct signer *signer, uint64_t message_id, struct request *request,
                 struct buffer *secrets);

/* A request that began at `sent_at` got 401. */
void signer_note_rejection(struct signer *signer, micros sent_at, micros now);
