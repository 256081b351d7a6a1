#include "push/transport/handshake.h"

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

static bool is_address(const char *host)
{
    ASN1_OCTET_STRING *address = a2i_IPADDRESS(host);
    bool is_parsed = address != NULL;
    ASN1_OCTET_STRING_free(address);
    return is_parsed;
}

static void expect_text(X509_VERIFY_PARAM *wanted, const char *text, unsigned flags)
{
    X509_VERIFY_PARAM_set_hostflags(wanted, flags);
    CHECK(X509_VERIFY_PARAM_set1_host(wanted, text, 0));
}

static void also_accept(X509_VERIFY_PARAM *wanted, const char *start, const char *end)
{
    char *name = memory_printf("%s%s", start, end);
    CHECK(X509_VERIFY_PARAM_add1_host(wanted, name, 0));
    free(name);
}

static void expect_name(X509_VERIFY_PARAM *wanted, const char *name, unsigned flags)
{
    expect_text(wanted, name, flags | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    also_accept(wanted, name, ".");
    /* OpenSSL lets no wildcard stand for an underscore, so the wildcard itself is asked for. */
    const char *parent = strchr(name, '.');
    if (strchr(name, '_') && parent && strchr(parent + 1, '.'))
        also_accept(wanted, "*", parent);
}

static bool lists_hosts(const X509 *certificate)
{
    GENERAL_NAMES *names = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
    bool lists = false;
    for (int i = 0; i < sk_GENERAL_NAME_num(names); i++) {
        int type = sk_GENERAL_NAME_value(names, i)->type;
        lists |= type == GEN_DNS || type == GEN_IPADD;
    }
    GENERAL_NAMES_free(names);
    return lists;
}

/* A certificate's subject stands for its host only if it lists none. OpenSSL by itself would also
 * heed the subject beside a list of addresses, and would never take it for an address. */
static int verify(X509_STORE_CTX *check, UNUSED void *arg)
{
    const SSL *tls = X509_STORE_CTX_get_ex_data(check, SSL_get_ex_data_X509_STORE_CTX_idx());
    const struct destination *destination = SSL_get_app_data(tls);
    const char *name = destination->tls_name;
    X509_VERIFY_PARAM *wanted = X509_STORE_CTX_get0_param(check);
    bool heeds_subject = !lists_hosts(X509_STORE_CTX_get0_cert(check));
    if (!is_address(name))
        expect_name(wanted, name, heeds_subject ? 0 : X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    else if (heeds_subject)
        expect_text(wanted, name, X509_CHECK_FLAG_NO_WILDCARDS);
    else
        CHECK(X509_VERIFY_PARAM_set1_ip_asc(wanted, name));
    return X509_verify_cert(check);
}

static void make_context(void)
{
    context = SSL_CTX_new(TLS_client_method());
    CHECK(context);
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
        CHECK(SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION));
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_cert_verify_callback(context, verify, NULL);
    SSL_CTX_set_post_handshake_auth(context, 1);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(context, on_session);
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
    if (!is_address(destination->tls_name)) /* it fails only for a name longer than any in DNS */
        SSL_set_tlsext_host_name(tls, destination->tls_name);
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
    if (verdict == X509_V_ERR_IP_ADDRESS_MISMATCH)
        verdict = X509_V_ERR_HOSTNAME_MISMATCH;
    if (verdict != X509_V_OK)
        return outcome_failure(OUTCOME_BAD_CERTIFICATE, X509_verify_cert_error_string(verdict));
    if (ERR_GET_REASON(ERR_peek_error()) != SSL_R_TLSV1_ALERT_NO_APPLICATION_PROTOCOL)
        return outcome_failure(OUTCOME_TLS_FAILED, NULL);
    return offered == HTTP_2 ? outcome_failure(OUTCOME_NO_HTTP2, NULL)
                             : outcome_failure(OUTCOME_TLS_FAILED, "no version of HTTP in common");
}
