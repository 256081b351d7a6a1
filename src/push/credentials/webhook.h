/* webhook.h - signatures as the Standard Webhooks specification has them. */
#pragma once

#include <openssl/types.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"
#include "push/transport/request.h"

#define WEBHOOK_PREFIX "whsec_"
#define WEBHOOK_LEAST_SECRET 24
#define WEBHOOK_MOST_SECRET 64

struct webhook_secret {
    unsigned char bytes[WEBHOOK_MOST_SECRET];
    size_t size;
};

/* A secret made ready for signing, by one thread. */
struct webhook_key {
    EVP_MAC_CTX *mac;
    micros until; /* since 1970, or NEVER */
    struct webhook_key *next;
};

/* Reads base64, with or without the prefix. */
bool webhook_read_secret(const char *text, struct webhook_secret *out);

/* Adds the prefix and base64. */
void webhook_write_secret(const struct webhook_secret *secret, struct buffer *out);

/* A subscription's own secret. Without `master`, the numbers tell nothing of it. */
struct webhook_secret webhook_derive(const struct webhook_secret *master, uint64_t subscription,
                                     uint64_t salt);

/* Appends to a list, which starts as NULL. */
void webhook_add_key(struct webhook_key **keys, const struct webhook_secret *secret, micros until);
void webhook_free_keys(struct webhook_key *keys);

/* Sets the three headers, with a signature by each key that is still in force. A message's ID is
 * unique only within its topic, so webhook-id has both. `now` is since 1970. */
void webhook_sign(struct webhook_key *keys, uint64_t topic, uint64_t message, micros now,
                  struct request *request);
