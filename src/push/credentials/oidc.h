/* oidc.h - the tokens of push_config.oidc_token, and the documents that let endpoints check them.
 */
#pragma once

#include <openssl/types.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"

#define OIDC_DEFAULT_ISSUER "https://accounts.google.com"
#define OIDC_MOST_KEYS 8

/* Half of a token's life, so that one never expires on its way. */
#define OIDC_REUSE (30 * MINUTE)

struct oidc_key {
    EVP_PKEY *pair;
    char id[41]; /* follows from the key, so that all gateways agree on it */
};

/* Immutable once its keys are added, and then shared by all threads. */
struct oidc {
    const char *issuer;
    struct oidc_key keys[OIDC_MOST_KEYS]; /* the first signs; all are published */
    size_t key_count;
    struct buffer jwks, certificates; /* what the two documents have between their brackets */
};

bool oidc_add_key(struct oidc *oidc, const char *pem, size_t size, struct error *err);

/* Adds a new private key, as PEM. It takes up to a second. */
void oidc_generate_key(struct buffer *out);

/* There must be a key. `now` is since 1970. */
void oidc_write_token(const struct oidc *oidc, const char *email, const char *audience, micros now,
                      struct buffer *out);

/* A JSON Web Key Set, and Google's older form: {"key ID": "X.509 certificate"}. */
void oidc_write_jwks(const struct oidc *oidc, struct buffer *out);
void oidc_write_certificates(const struct oidc *oidc, struct buffer *out);

void oidc_clear(struct oidc *oidc);
