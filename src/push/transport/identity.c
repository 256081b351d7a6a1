#include "push/transport/identity.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <stdatomic.h>

#include "base/check.h"
#include "base/memory.h"

struct identity {
    atomic_int holders;
    X509 *certificate;
    EVP_PKEY *key;
    STACK_OF(X509) * chain, *authorities;
    X509_STORE *store; /* of the authorities, or NULL */
};

static STACK_OF(X509) * read_certificates(const char *path)
{
    STACK_OF(X509) *all = sk_X509_new_null();
    BIO *file = BIO_new_file(path, "r");
    for (X509 *each; file && (each = PEM_read_bio_X509(file, NULL, NULL, ""));)
        CHECK(sk_X509_push(all, each));
    BIO_free(file);
    return all;
}

static EVP_PKEY *read_key(const char *path)
{
    BIO *file = BIO_new_file(path, "r");
    EVP_PKEY *key = file ? PEM_read_bio_PrivateKey(file, NULL, NULL, "") : NULL;
    BIO_free(file);
    return key;
}

/* Finds now what would otherwise fail each handshake, such as a key that is too weak. */
static bool is_usable(const struct identity *identity)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    CHECK(context);
    bool usable = SSL_CTX_use_cert_and_key(context, identity->certificate, identity->key,
                                           identity->chain, 1) == 1;
    SSL_CTX_free(context);
    return usable;
}

static const char *fill(struct identity *identity, const char *cert_file, const char *key_file,
                        const char *ca_file)
{
    identity->chain = read_certificates(cert_file);
    identity->certificate = sk_X509_shift(identity->chain);
    identity->key = read_key(key_file);
    if (!identity->certificate)
        return "cert_file must hold a certificate, in PEM";
    if (!identity->key)
        return "key_file must hold an unencrypted private key, in PEM";
    if (!X509_check_private_key(identity->certificate, identity->key))
        return "key_file does not hold the certificate's key";
    if (!is_usable(identity))
        return "cert_file has a key or a signature that is too weak for TLS";
    if (!ca_file)
        return NULL;

    identity->authorities = read_certificates(ca_file);
    identity->store = X509_STORE_new();
    CHECK(identity->store && X509_STORE_set_flags(identity->store, X509_V_FLAG_PARTIAL_CHAIN));
    int count = sk_X509_num(identity->authorities);
    for (int i = 0; i < count; i++)
        CHECK(X509_STORE_add_cert(identity->store, sk_X509_value(identity->authorities, i)));
    return count > 0 ? NULL : "ca_file must hold certificates, in PEM";
}

struct identity *identity_load(const char *cert_file, const char *key_file, const char *ca_file,
                               struct error *err)
{
    struct identity *identity = identity_hold(NEW(struct identity));
    const char *problem = fill(identity, cert_file, key_file, ca_file);
    ERR_clear_error();
    if (!problem)
        return identity;
    error_set(err, STATUS_INVALID_ARGUMENT, "%s", problem);
    identity_free(identity);
    return NULL;
}

struct identity *identity_hold(struct identity *identity)
{
    if (identity)
        identity->holders++;
    return identity;
}

void identity_free(struct identity *identity)
{
    if (!identity || --identity->holders > 0)
        return;
    X509_free(identity->certificate);
    EVP_PKEY_free(identity->key);
    sk_X509_pop_free(identity->chain, X509_free);
    sk_X509_pop_free(identity->authorities, X509_free);
    X509_STORE_free(identity->store);
    free(identity);
}

static bool same_certificates(const STACK_OF(X509) * left, const STACK_OF(X509) * right)
{
    bool same = sk_X509_num(left) == sk_X509_num(right);
    for (int i = 0; same && i < sk_X509_num(left); i++)
        same = X509_cmp(sk_X509_value(left, i), sk_X509_value(right, i)) == 0;
    return same;
}

bool identity_equal(const struct identity *left, const struct identity *right)
{
    if (!left || !right)
        return left == right;
    return X509_cmp(left->certificate, right->certificate) == 0 &&
           same_certificates(left->chain, right->chain) &&
           same_certificates(left->authorities, right->authorities);
}

void identity_apply(const struct identity *identity, SSL *tls)
{
    CHECK(SSL_use_cert_and_key(tls, identity->certificate, identity->key, identity->chain, 1) == 1);
    if (identity->store)
        CHECK(SSL_set1_verify_cert_store(tls, identity->store));
}
