#include "queue/keyring.h"

#include <openssl/hmac.h>
#include <string.h>

#include "base/check.h"

static void derive(const uint8_t *secret, const char *purpose, uint8_t *out)
{
    CHECK(HMAC(EVP_sha256(), secret, KEYRING_KEY_SIZE, (const uint8_t *)purpose, strlen(purpose),
               out, NULL));
}

void keyring_add(struct keyring *keyring, const char *id, const uint8_t secret[KEYRING_KEY_SIZE])
{
    CHECK(keyring->count < KEYRING_MOST_KEYS);
    struct stored_key *key = &keyring->keys[keyring->count++];
    key->id = id;
    derive(secret, "penstock sealing", key->for_sealing);
    derive(secret, "penstock digests", key->for_digests);
}

const struct stored_key *keyring_find(const struct keyring *keyring, const char *id)
{
    for (size_t i = 0; keyring && i < keyring->count; i++)
        if (strcmp(keyring->keys[i].id, id) == 0)
            return &keyring->keys[i];
    return NULL;
}
