#include "push/credentials/webhook.h"

#include <inttypes.h>
#include <openssl/core_names.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>
#include <utlist.h>

#include "base/check.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/base64.h"

bool webhook_read_secret(const char *text, struct webhook_secret *out)
{
    if (strncmp(text, WEBHOOK_PREFIX, strlen(WEBHOOK_PREFIX)) == 0)
        text += strlen(WEBHOOK_PREFIX);
    struct arena scratch = {0};
    ProtobufCBinaryData bytes;
    bool valid = base64_decode(text, strlen(text), &bytes, &scratch) &&
                 bytes.len >= WEBHOOK_LEAST_SECRET && bytes.len <= WEBHOOK_MOST_SECRET;
    if (valid) {
        memcpy(out->bytes, bytes.data, bytes.len);
        out->size = bytes.len;
    }
    arena_clear(&scratch);
    return valid;
}

void webhook_write_secret(const struct webhook_secret *secret, struct buffer *out)
{
    buffer_add_text(out, WEBHOOK_PREFIX);
    text_add_base64(out, secret->bytes, secret->size);
}

/* Customers hold what this returns, so it can never change. */
struct webhook_secret webhook_derive(const struct webhook_secret *master, uint64_t subscription,
                                     uint64_t salt)
{
    char label[64];
    int size = snprintf(label, sizeof label, "penstock webhook %016" PRIx64 " %016" PRIx64,
                        subscription, salt);
    struct webhook_secret secret = {.size = SHA256_DIGEST_LENGTH};
    CHECK(HMAC(EVP_sha256(), master->bytes, (int)master->size, (unsigned char *)label, (size_t)size,
               secret.bytes, NULL));
    return secret;
}

void webhook_add_key(struct webhook_key **keys, const struct webhook_secret *secret, micros until)
{
    const OSSL_PARAM digest[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, "SHA256", 0), OSSL_PARAM_END};
    EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    CHECK(hmac);
    struct webhook_key *key = NEW(struct webhook_key);
    key->mac = EVP_MAC_CTX_new(hmac);
    key->until = until;
    CHECK(key->mac && EVP_MAC_init(key->mac, secret->bytes, secret->size, digest));
    EVP_MAC_free(hmac);
    LL_APPEND(*keys, key);
}

void webhook_free_keys(struct webhook_key *keys)
{
    struct webhook_key *key, *next;
    LL_FOREACH_SAFE(keys, key, next) {
        EVP_MAC_CTX_free(key->mac);
        free(key);
    }
}

static void add_signature(struct buffer *out, EVP_MAC_CTX *mac, const struct buffer *preamble,
                          const struct buffer *body)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    size_t size;
    CHECK(EVP_MAC_init(mac, NULL, 0, NULL) && /* with the key that it has */
          EVP_MAC_update(mac, (unsigned char *)preamble->data, preamble->size) &&
          EVP_MAC_update(mac, (unsigned char *)body->data, body->size) &&
          EVP_MAC_final(mac, digest, &size, sizeof digest));
    buffer_add_text(out, out->size > 0 ? " v1," : "v1,");
    text_add_base64(out, digest, size);
}

void webhook_sign(struct webhook_key *keys, uint64_t topic, uint64_t message, micros now,
                  struct request *request)
{
    struct buffer preamble = {0}, signatures = {0};
    buffer_add_text(&preamble, "msg_");
    text_add_decimal(&preamble, topic);
    buffer_add_text(&preamble, "_");
    text_add_decimal(&preamble, message);
    request_set_header(request, "webhook-id", preamble.data, preamble.size);
    buffer_add_text(&preamble, ".");

    size_t start = preamble.size;
    text_add_decimal(&preamble, (uint64_t)(now / SECOND));
    request_set_header(request, "webhook-timestamp", preamble.data + start, preamble.size - start);
    buffer_add_text(&preamble, ".");

    for (struct webhook_key *key = keys; key; key = key->next)
        if (now < key->until)
            add_signature(&signatures, key->mac, &preamble, &request->body);
    request_set_header(request, "webhook-signature", signatures.data, signatures.size);
    buffer_clear(&preamble);
    buffer_clear(&signatures);
}
