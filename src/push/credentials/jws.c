#include "push/credentials/jws.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>

#include "base/check.h"
#include "base/text.h"

enum {
    LEAST_BITS = 2048,
    MOST_BITS = 4096, /* signing with more would stall a worker */
};

EVP_PKEY *jws_read_key(const char *pem, size_t size, struct error *err)
{
    BIO *input = BIO_new_mem_buf(pem, (int)size);
    /* With no password at all, OpenSSL would ask the terminal for one. */
    EVP_PKEY *key = PEM_read_bio_PrivateKey(input, NULL, NULL, "");
    BIO_free(input);
    ERR_clear_error();
    if (key && EVP_PKEY_is_a(key, "RSA") && EVP_PKEY_get_bits(key) >= LEAST_BITS &&
        EVP_PKEY_get_bits(key) <= MOST_BITS)
        return key;
    EVP_PKEY_free(key);
    error_set(err, STATUS_INVALID_ARGUMENT,
              "expected an unencrypted RSA private key of %d to %d bits, in PEM", LEAST_BITS,
              MOST_BITS);
    return NULL;
}

void jws_add_base64(struct buffer *out, const void *data, size_t size)
{
    size_t at = out->size;
    text_add_base64(out, data, size);
    for (; at < out->size && out->data[at] != '='; at++) {
        if (out->data[at] == '+')
            out->data[at] = '-';
        else if (out->data[at] == '/')
            out->data[at] = '_';
    }
    out->size = at;
}

void jws_add_claim(struct buffer *claims, const char *name, const char *value)
{
    buffer_printf(claims, "\"%s\":", name);
    text_add_json(claims, value, strlen(value));
    buffer_add_text(claims, ",");
}

void jws_sign(EVP_PKEY *key, const char *key_id, const struct buffer *claims, struct buffer *out)
{
    struct buffer header = {0};
    buffer_add_text(&header, "{\"alg\":\"RS256\",");
    if (key_id[0])
        jws_add_claim(&header, "kid", key_id);
    buffer_add_text(&header, "\"typ\":\"JWT\"}");

    size_t start = out->size;
    jws_add_base64(out, header.data, header.size);
    buffer_add_text(out, ".");
    jws_add_base64(out, claims->data, claims->size);
    buffer_clear(&header);

    unsigned char signature[MOST_BITS / 8];
    size_t size = sizeof signature;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    CHECK(context && EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) == 1);
    CHECK(EVP_DigestSign(context, signature, &size, (unsigned char *)out->data + start,
                         out->size - start) == 1);
    EVP_MD_CTX_free(context);
    buffer_add_text(out, ".");
    jws_add_base64(out, signature, size);
}
