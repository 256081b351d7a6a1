/* jwt.h - the tokens that Google's libraries sign for themselves with a service account's key. */
#pragma once

#include "auth/principal.h"
#include "base/clock.h"

/* What a caller is told when it has proved nothing, whatever was wrong. */
extern const struct error jwt_unknown_credentials;

/* An RSA key of 2048 bits or more, from the PEM of a public key or a certificate. Or NULL. */
EVP_PKEY *jwt_read_key(const char *pem);

/* The principal that signed `token`, or NULL. It holds until *expires. Times are since 1970. */
const struct principal *jwt_verify(const struct principals *all, const char *token, micros now,
                                   micros *expires, struct error *err);
