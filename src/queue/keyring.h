/* keyring.h - the operator's keys for encryption at rest. It never changes, so threads share it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define KEYRING_KEY_SIZE 32
#define KEYRING_LONGEST_ID 64

struct stored_key {
    const char *id;
    uint8_t secret[KEYRING_KEY_SIZE];
};

/* The first key encrypts, and all of them decrypt. */
struct keyring {
    struct stored_key *keys;
    size_t count;
};

/* NULL if there is none. `keyring` may be NULL. */
const struct stored_key *keyring_find(const struct keyring *keyring, const char *id);
