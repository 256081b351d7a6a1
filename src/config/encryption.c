/* encryption.c - the `encryption` section. */
#include <openssl/evp.h>
#include <string.h>

#include "config/loader.h"
#include "queue/keyring.h"

#define KEY_TEXT_LENGTH 44 /* 32 bytes in base64 */

static bool decode_key(const char *text, uint8_t key[KEYRING_KEY_SIZE])
{
    uint8_t decoded[KEY_TEXT_LENGTH];
    if (strlen(text) != KEY_TEXT_LENGTH || strchr(text, '=') != text + KEY_TEXT_LENGTH - 1 ||
        EVP_DecodeBlock(decoded, (const unsigned char *)text, KEY_TEXT_LENGTH) < 0)
        return false;
    memcpy(key, decoded, KEYRING_KEY_SIZE);
    return true;
}

static bool load_key(struct loader *loader, const EncryptionKey *written, struct keyring *keyring)
{
    size_t index = keyring->count, length = strlen(written->id);
    if (length == 0 || length > KEYRING_LONGEST_ID ||
        strspn(written->id, KEYRING_ID_CHARACTERS) != length)
        return REFUSE(
            loader,
            "encryption.keys[%zu].id must be 1 to %d letters, digits, dots, dashes or underscores",
            index, KEYRING_LONGEST_ID);
    if (keyring_find(keyring, written->id))
        return REFUSE(loader, "encryption.keys[%zu].id is that of an earlier key", index);
    uint8_t secret[KEYRING_KEY_SIZE];
    if (!decode_key(written->key, secret))
        return REFUSE(loader,
                      "encryption.keys[%zu].key must be 32 bytes in base64, as from `openssl rand "
                      "-base64 32`",
                      index);
    keyring_add(keyring, written->id, secret);
    return true;
}

bool load_encryption(struct loader *loader)
{
    const EncryptionSettings *settings = loader->settings->encryption;
    if (!settings)
        return true;
    if (settings->n_keys == 0 || settings->n_keys > KEYRING_MOST_KEYS)
        return REFUSE(loader, "encryption.keys must list 1 to %d keys", KEYRING_MOST_KEYS);
    struct keyring *keyring = ARENA_NEW(&loader->config->arena, struct keyring);
    for (size_t i = 0; i < settings->n_keys; i++)
        if (!load_key(loader, settings->keys[i], keyring))
            return false;
    loader->config->keyring = keyring;
    return true;
}
