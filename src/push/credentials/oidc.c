#include "push/credentials/oidc.h"

#include <inttypes.h>
#include <openssl/core_names.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <string.h>

#include "base/check.h"
#include "base/text.h"
#include "push/credentials/jws.h"

#define TOKEN_SECONDS 3600

/* Some verifiers allow no skew at all, and their clock may be behind ours. */
#define BACKDATING (30 * SECOND)

static void name_key(struct oidc_key *key)
{
    unsigned char *encoded = NULL, digest[SHA256_DIGEST_LENGTH];
    int size = i2d_PUBKEY(key->pair, &encoded);
    CHECK(size > 0);
    SHA256(encoded, (size_t)size, digest);
    OPENSSL_free(encoded);
    for (size_t i = 0; i < sizeof key->id / 2; i++)
        snprintf(key->id + 2 * i, 3, "%02x", digest[i]);
}

static void add_number(struct buffer *out, const EVP_PKEY *pair, const char *name)
{
    BIGNUM *number = NULL;
    CHECK(EVP_PKEY_get_bn_param(pair, name, &number) == 1);
    struct buffer bytes = {0};
    unsigned char *room = (unsigned char *)buffer_reserve(&bytes, (size_t)BN_num_bytes(number));
    buffer_printf(out, ",\"%s\":\"", name);
    jws_add_base64(out, room, (size_t)BN_bn2bin(number, room));
    buffer_add_text(out, "\"");
    buffer_clear(&bytes);
    BN_free(number);
}

static void add_jwk(struct buffer *out, const struct oidc_key *key)
{
    buffer_printf(out, "%s{\"kty\":\"RSA\",\"alg\":\"RS256\",\"use\":\"sig\",\"kid\":\"%s\"",
                  out->size > 0 ? "," : "", key->id);
    add_number(out, key->pair, OSSL_PKEY_PARAM_RSA_N);
    add_number(out, key->pair, OSSL_PKEY_PARAM_RSA_E);
    buffer_add_text(out, "}");
}

/* It only carries the key, so it never expires, and each gateway makes the very same. */
static X509 *certify(const struct oidc_key *key)
{
    X509 *certificate = X509_new();
    CHECK(certificate);
    X509_NAME *name = X509_get_subject_name(certificate);
    CHECK(X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const unsigned char *)key->id, -1,
                                     -1, 0) &&
          X509_set_issuer_name(certificate, name) &&
          ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
          ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "20000101000000Z") &&
          ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") &&
          X509_set_pubkey(certificate, key->pair) &&
          X509_sign(certificate, key->pair, EVP_sha256()));
    return certificate;
}

static void add_certificate(struct buffer *out, const struct oidc_key *key)
{
    X509 *certificate = certify(key);
    BIO *memory = BIO_new(BIO_s_mem());
    CHECK(memory && PEM_write_bio_X509(memory, certificate));
    char *pem;
    long size = BIO_get_mem_data(memory, &pem);
    buffer_printf(out, "%s\"%s\":", out->size > 0 ? "," : "", key->id);
    text_add_json(out, pem, (size_t)size);
    BIO_free(memory);
    X509_free(certificate);
}

bool oidc_add_key(struct oidc *oidc, const char *pem, size_t size, struct error *err)
{
    if (oidc->key_count == OIDC_MOST_KEYS)
        return error_set(err, STATUS_INVALID_ARGUMENT, "there may be %d keys at most",
                         OIDC_MOST_KEYS);
    EVP_PKEY *pair = jws_read_key(pem, size, err);
    if (!pair)
        return false;
    struct oidc_key *key = &oidc->keys[oidc->key_count++];
    key->pair = pair;
    name_key(key);
    for (const struct oidc_key *earlier = oidc->keys; earlier < key; earlier++)
        if (strcmp(earlier->id, key->id) == 0)
            return error_set(err, STATUS_INVALID_ARGUMENT, "the same key is listed earlier");
    add_jwk(&oidc->jwks, key);
    add_certificate(&oidc->certificates, key);
    return true;
}

void oidc_generate_key(struct buffer *out)
{
    EVP_PKEY *pair = EVP_RSA_gen(2048);
    BIO *memory = BIO_new(BIO_s_mem());
    CHECK(pair && memory && PEM_write_bio_PrivateKey(memory, pair, NULL, NULL, 0, NULL, NULL));
    char *pem;
    long size = BIO_get_mem_data(memory, &pem);
    buffer_add(out, pem, (size_t)size);
    BIO_free(memory);
    EVP_PKEY_free(pair);
}

void oidc_write_token(const struct oidc *oidc, const char *email, const char *audience, micros now,
                      struct buffer *out)
{
    /* Google's accounts have IDs of 21 digits. */
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)email, strlen(email), digest);
    char account[22] = "1";
    for (size_t i = 1; i < sizeof account - 1; i++)
        account[i] = (char)('0' + digest[i] % 10);

    int64_t issued = (now - BACKDATING) / SECOND;
    struct buffer claims = {0};
    buffer_add_text(&claims, "{");
    jws_add_claim(&claims, "aud", audience);
    jws_add_claim(&claims, "azp", account);
    jws_add_claim(&claims, "email", email);
    jws_add_claim(&claims, "iss", oidc->issuer);
    jws_add_claim(&claims, "sub", account);
    buffer_printf(&claims, "\"email_verified\":true,\"exp\":%" PRId64 ",\"iat\":%" PRId64 "}",
                  issued + TOKEN_SECONDS, issued);
    jws_sign(oidc->keys[0].pair, oidc->keys[0].id, &claims, out);
    buffer_clear(&claims);
}

void oidc_write_jwks(const struct oidc *oidc, struct buffer *out)
{
    buffer_add_text(out, "{\"keys\":[");
    buffer_add(out, oidc->jwks.data, oidc->jwks.size);
    buffer_add_text(out, "]}");
}

void oidc_write_certificates(const struct oidc *oidc, struct buffer *out)
{
    buffer_add_text(out, "{");
    buffer_add(out, oidc->certificates.data, oidc->certificates.size);
    buffer_add_text(out, "}");
}

void oidc_clear(struct oidc *oidc)
{
    while (oidc->key_count > 0)
        EVP_PKEY_free(oidc->keys[--oidc->key_count].pair);
    buffer_clear(&oidc->jwks);
    buffer_clear(&oidc->certificates);
}
