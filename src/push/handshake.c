#include "push/handshake.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <pthread.h>
#include <string.h>

#include "base/check.h"
#include "base/memory.h"

/* A resumed session shows no certificate, so this is how long an expired one could go unnoticed. */
#define SESSION_LIFETIME (10 * MINUTE)

static SSL_CTX *context;

/* OpenSSL spoils a session that it has used, so it is given only copies. */
static int on_session(SSL *tls, SSL_SESSION *session)
{
    struct destination *destination = SSL_get_app_data(tls);
    if (!SSL_session_reused(tls) && clock_now() >= destination->resumes_from) {
        SSL_SESSION_free(destination->session);
        destination->session = SSL_SESSION_dup(session);
        destination->session_ends_at = clock_now() + SESSION_LIFETIME;
    }
    return 0;
}

static void offer_session(SSL *tls, const struct destination *destination)
{
    if (!destination->session || clock_now() >= destination->session_ends_at)
        return;
    SSL_SESSION *copy = SSL_SESSION_dup(destination->session);
    CHECK(copy && SSL_set_session(tls, copy));
    SSL_SESSION_free(copy);
}

/* A certificate with no alternative names may give an address, like a name, as its subject. */
static int on_verdict(int is_good, X509_STORE_CTX *check)
{
    if (is_good || X509_STORE_CTX_get_error(check) != X509_V_ERR_IP_ADDRESS_MISMATCH)
        return is_good;
    const SSL *tls = X509_STORE_CTX_get_ex_data(check, SSL_get_ex_data_X509_STORE_CTX_idx());
    const struct destination *destination = SSL_get_app_data(tls);
    X509 *certificate = X509_STORE_CTX_get0_cert(check);
    is_good = X509_get_ext_by_NID(certificate, NID_subject_alt_name, -1) < 0 &&
              X509_check_host(certificate, destination->tls_name, 0, X509_CHECK_FLAG_NO_WILDCARDS,
                              NULL) == 1;
    X509_STORE_CTX_set_error(check, is_good ? X509_V_OK : X509_V_ERR_HOSTNAME_MISMATCH);
    return is_good;
}

static void make_context(void)
{
    context = SSL_CTX_new(TLS_client_method());
    CHECK(context);
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
        CHECK(SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION));
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, on_verdict);
    SSL_CTX_set_post_handshake_auth(context, 1);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(context, on_session);
}

static void accept_name(SSL *tls, const char *start, const char *end)
{
    char *name = memory_printf("%s%s", start, end);
    CHECK(SSL_add1_host(tls, name));
    free(name);
}

static void expect_name(SSL *tls, const char *name)
{
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), name))
        return;
    SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    CHECK(SSL_set1_host(tls, name));
    accept_name(tls, name, ".");
    /* OpenSSL lets no wildcard stand for an underscore, so the wildcard itself is asked for. */
    const char *parent = strchr(name, '.');
    if (strchr(name, '_') && parent && strchr(parent + 1, '.'))
        accept_name(tls, "*", parent);
    SSL_set_tlsext_host_name(tls, name); /* fails only for a name longer than any in DNS */
}

SSL *handshake_new(struct destination *destination)
{
    static const char *const protocols[] = {
        [HTTP_NEGOTIATED] = "\2h2\10http/1.1", [HTTP_1_1] = "\10http/1.1", [HTTP_2] = "\2h2"};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_context);

    SSL *tls = SSL_new(context);
    const char *offer = protocols[destination->version];
    CHECK(tls && SSL_set_app_data(tls, destination) &&
          SSL_set_alpn_protos(tls, (const unsigned char *)offer, (unsigned)strlen(offer)) == 0);
    expect_name(tls, destination->tls_name);
    CHECK(SSL_set1_verify_cert_store(tls, trust_store(destination->trust)));
    if (destination->identity)
        identity_apply(destination->identity, tls);
    offer_session(tls, destination);
    return tls;
}

void handshake_suspend_resumption(struct destination *destination)
{
    SSL_SESSION_free(destination->session);
    destination->session = NULL;
    destination->resumes_from = clock_now() + SESSION_LIFETIME;
}

bool handshake_chose_http2(const SSL *tls)
{
    const unsigned char *name;
    unsigned size;
    SSL_get0_alpn_selected(tls, &name, &size);
    return size == 2 && memcmp(name, "h2", 2) == 0;
}

struct outcome handshake_failure(const SSL *tls, enum http_version offered)
{
    long verdict = SSL_get_verify_result(tls);
    if (verdict != X509_V_OK)
        return outcome_failure(OUTCOME_BAD_CERTIFICATE, X509_verify_cert_error_string(verdict));
    if (ERR_GET_REASON(ERR_peek_error()) != SSL_R_TLSV1_ALERT_NO_APPLICATION_PROTOCOL)
        return outcome_failure(OUTCOME_TLS_FAILED, NULL);
    return offered == HTTP_2 ? outcome_failure(OUTCOME_NO_HTTP2, NULL)
                             : outcome_failure(OUTCOME_TLS_FAILED, "no version of HTTP in common");
}
