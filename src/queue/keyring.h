/* keyring.h - the operator's keys for encryption at rest. It never changes, so threads share it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define KEYRING_KEY_SIZE 32
#define KEYRING_MOST_KEYS 8
#define KEYRING_LONGEST_ID 64
#define KEYRING_ID_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* The operator's secret is never used as it is, but for one key derived for each purpose. */
struct stored_key {
    const char *id;
    uint8_t for_sealing[KEYRING_KEY_SIZE], for_digests[KEYRING_KEY_SIZE];
};

/* The first key encrypts, and all of them decrypt. */
struct keyring {
    struct stored_key keys[KEYRING_MOST_KEYS];
    size_t count;
};

/* Borrows `id`. The keyring must have room. */
void keyring_add(struct keyring *keyring, const char *id, const uint8_t secret[KEYRING_KEY_SIZE]);

/* NULL if there is none. `keyring` may be NULL. */
const struct stored_key *keyring_find(const struct keyring *keyring, const char *id);
