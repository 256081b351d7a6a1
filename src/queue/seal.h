/* seal.h - users' bytes on their way into Redis and out: encrypted if there is a keyring.
 *
 * Sealed bytes are 0, the key ID's length, the ID, a salt, the ciphertext and its tag. No protobuf
 * message starts with 0, so what was stored before encryption was turned on still reads.
 *
 * The cipher is AES-256-GCM under a key derived for that salt, so that one operator's key can seal
 * any number of batches with no risk of a repeated nonce. The slot is authenticated too, so bytes
 * cannot be moved to another topic. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/error.h"
#include "queue/keyring.h"

/* `keyring` may be NULL throughout. */

/* The most that seal_check_key() needs to see. */
#define SEAL_HEAD_SIZE (2 + KEYRING_LONGEST_ID)

size_t seal_size(const struct keyring *keyring, const void *message);

/* Writes seal_size() bytes. */
void seal_pack(const struct keyring *keyring, uint64_t slot, const void *message, uint8_t *out);

/* Fails with UNAVAILABLE, since adding the key puts it right. */
void *seal_unpack(const struct keyring *keyring, uint64_t slot,
                  const ProtobufCMessageDescriptor *type, const void *data, size_t size,
                  struct arena *arena, struct error *err);

/* Whether the key that stored bytes start by naming is at hand, if they name one. */
bool seal_check_key(const struct keyring *keyring, const void *data, size_t size,
                    struct error *err);

#define SEAL_DIGEST_SIZE 32

/* An ordering or idempotency key has one digest under each of the keyring's keys, so that it is
 * still recognised after a rotation. With no keyring it has one plain hash. */
size_t seal_digest_count(const struct keyring *keyring);
void seal_digest(const struct keyring *keyring, size_t index, const void *data, size_t size,
                 uint8_t digest[SEAL_DIGEST_SIZE]);
