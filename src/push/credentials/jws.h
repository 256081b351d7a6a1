/* jws.h - signing JSON Web Tokens, with RS256. */
#pragma once

#include <openssl/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* Reads an unencrypted RSA private key of 2048 to 4096 bits from PEM. The caller frees it. */
EVP_PKEY *jws_read_key(const char *pem, size_t size, struct error *err);

/* Adds a token whose payload is `claims`. Any thread may use the key. It takes about 1 ms. */
void jws_sign(EVP_PKEY *key, const char *key_id, const struct buffer *claims, struct buffer *out);

/* Adds `"name":"value",`. */
void jws_add_claim(struct buffer *claims, const char *name, const char *value);

/* Adds URL-safe base64 with no padding. */
void jws_add_base64(struct buffer *out, const void *data, size_t size);
