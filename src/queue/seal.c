#include "queue/seal.h"

#include <endian.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <string.h>

#include "base/check.h"
#include "model/wire.h"

#define SALT_SIZE 24
#define TAG_SIZE 16

static size_t head_size(const struct stored_key *key)
{
    return 2 + strlen(key->id) + SALT_SIZE;
}

size_t seal_size(const struct keyring *keyring, const void *message)
{
    return protobuf_c_message_get_packed_size(message) +
           (keyring ? head_size(keyring->keys) + TAG_SIZE : 0);
}

/* Encrypts or decrypts the body that follows `head`. False if the tag does not match. */
static bool run_cipher(const struct stored_key *key, uint64_t slot, bool encrypt,
                       const uint8_t *head, size_t size, uint8_t *out, uint8_t tag[TAG_SIZE])
{
    static const uint8_t nonce[12]; /* each derived key is used once */
    uint8_t derived[SHA256_DIGEST_LENGTH];
    CHECK(HMAC(EVP_sha256(), key->for_sealing, KEYRING_KEY_SIZE, head, head_size(key), derived,
               NULL));

    uint64_t bound = htole64(slot);
    int written;
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    CHECK(cipher && EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, derived, nonce, encrypt) &&
          EVP_CipherUpdate(cipher, NULL, &written, (uint8_t *)&bound, sizeof bound) &&
          EVP_CipherUpdate(cipher, out, &written, head + head_size(key), (int)size));
    CHECK(encrypt || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_SIZE, tag));
    bool is_intact = EVP_CipherFinal_ex(cipher, out + size, &written) == 1;
    CHECK(!encrypt ||
          (is_intact && EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_SIZE, tag)));
    EVP_CIPHER_CTX_free(cipher);
    return is_intact;
}

void seal_pack(const struct keyring *keyring, uint64_t slot, const void *message, uint8_t *out)
{
    if (!keyring) {
        protobuf_c_message_pack(message, out);
        return;
    }
    const struct stored_key *key = keyring->keys;
    uint8_t *body = out + head_size(key);
    out[0] = 0;
    out[1] = (uint8_t)strlen(key->id);
    memcpy(out + 2, key->id, out[1]);
    CHECK(RAND_bytes(body - SALT_SIZE, SALT_SIZE) == 1);
    size_t size = protobuf_c_message_pack(message, body);
    run_cipher(key, slot, true, out, size, body, body + size);
}

static bool is_sealed(const uint8_t *bytes, size_t size)
{
    return size >= 2 && bytes[0] == 0;
}

static const struct stored_key *find_key(const struct keyring *keyring, const uint8_t *bytes,
                                         size_t size, struct error *err)
{
    char id[KEYRING_LONGEST_ID + 1] = "";
    memcpy(id, bytes + 2, MIN(MIN(bytes[1], size - 2), KEYRING_LONGEST_ID));
    id[strspn(id, KEYRING_ID_CHARACTERS)] = '\0';
    const struct stored_key *key = keyring_find(keyring, id);
    if (!key)
        error_set(
            err, STATUS_UNAVAILABLE,
            "Messages are encrypted with the key \"%s\", which is not in encryption.keys. They are "
            "kept: add that key and reload.",
            id);
    return key;
}

bool seal_check_key(const struct keyring *keyring, const void *data, size_t size, struct error *err)
{
    return !is_sealed(data, size) || find_key(keyring, data, size, err);
}

void *seal_unpack(const struct keyring *keyring, uint64_t slot,
                  const ProtobufCMessageDescriptor *type, const void *data, size_t size,
                  struct arena *arena, struct error *err)
{
    if (!is_sealed(data, size))
        return wire_unpack_stored(type, data, size, arena, err);
    const struct stored_key *key = find_key(keyring, data, size, err);
    if (!key)
        return NULL;

    if (size >= head_size(key) + TAG_SIZE) {
        size_t plain_size = size - head_size(key) - TAG_SIZE;
        uint8_t *plain = arena_alloc(arena, plain_size), tag[TAG_SIZE];
        memcpy(tag, (const uint8_t *)data + size - TAG_SIZE, TAG_SIZE);
        if (run_cipher(key, slot, false, data, plain_size, plain, tag))
            return wire_unpack_stored(type, plain, plain_size, arena, err);
    }
    error_set(
        err, STATUS_UNAVAILABLE,
        "Messages do not decrypt with the key \"%s\": either it is not the key that had this ID, "
        "or they were altered. They are kept.",
        key->id);
    return NULL;
}

size_t seal_digest_count(const struct keyring *keyring)
{
    return keyring ? keyring->count : 1;
}

void seal_digest(const struct keyring *keyring, size_t index, const void *data, size_t size,
                 uint8_t digest[SEAL_DIGEST_SIZE])
{
    CHECK(keyring ? HMAC(EVP_sha256(), keyring->keys[index].for_digests, KEYRING_KEY_SIZE, data,
                         size, digest, NULL)
                  : SHA256(data, size, digest));
}
