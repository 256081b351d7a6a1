#include "push/transport/trust.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

#include "base/check.h"
#include "base/memory.h"

struct trust {
    X509_STORE *store;
};

static const char *first_openssl_error(void)
{
    unsigned long code = ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return reason ? reason : "not a PEM file";
}

struct trust *trust_new(const char *extra_ca_file, struct error *err)
{
    struct trust *trust = NEW(struct trust);
    trust->store = X509_STORE_new();
    CHECK(trust->store);
    /* An intermediate authority that the operator lists is trusted without its root. */
    X509_STORE_set_flags(trust->store, X509_V_FLAG_PARTIAL_CHAIN);

    /* The bundle and not the folder, which would be read during handshakes. A system may have
     * none: then only the extra file vouches for anyone. */
    X509_LOOKUP *files = X509_STORE_add_lookup(trust->store, X509_LOOKUP_file());
    CHECK(files);
    X509_LOOKUP_load_file(files, NULL, X509_FILETYPE_DEFAULT);
    ERR_clear_error();

    if (extra_ca_file && X509_load_cert_file(files, extra_ca_file, X509_FILETYPE_PEM) <= 0) {
        error_set(err, STATUS_INVALID_ARGUMENT, "cannot read certificates from %s: %s",
                  extra_ca_file, first_openssl_error());
        ERR_clear_error();
        trust_free(trust);
        return NULL;
    }
    return trust;
}

X509_STORE *trust_store(const struct trust *trust)
{
    return trust->store;
}

void trust_free(struct trust *trust)
{
    if (!trust)
        return;
    X509_STORE_free(trust->store);
    free(trust);
}
