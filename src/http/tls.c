#include "http/tls.h"

#include <openssl/err.h>

#include "base/check.h"

/* For TLS 1.2: those that HTTP/2 allows. */
#define CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"

static int choose_protocol(UNUSED SSL *session, const unsigned char **chosen, unsigned char *size,
                           const unsigned char *offered, unsigned offered_size, UNUSED void *arg)
{
    static const unsigned char ours[] = "\2h2\10http/1.1\10http/1.0";
    return SSL_select_next_proto((unsigned char **)chosen, size, ours, sizeof ours - 1, offered,
                                 offered_size) == OPENSSL_NPN_NEGOTIATED
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static bool refuse(const char *problem, struct error *err)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return error_set(err, STATUS_INVALID_ARGUMENT, "%s (%s)", problem,
                     reason ? reason : "it cannot be read");
}

static bool load(SSL_CTX *context, const char *cert_file, const char *key_file, struct error *err)
{
    if (SSL_CTX_use_certificate_chain_file(context, cert_file) != 1)
        return refuse("tls.cert_file must hold a certificate and its chain, as PEM", err);
    if (SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1)
        return refuse("tls.key_file must hold that certificate's key, as unencrypted PEM", err);
    return true;
}

SSL_CTX *tls_context_new(const char *cert_file, const char *key_file, struct error *err)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    CHECK(context && SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) &&
          SSL_CTX_set_cipher_list(context, CIPHERS));
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF); /* tickets need no shared lock */
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    SSL_CTX_set_default_passwd_cb_userdata(context, ""); /* or OpenSSL would ask the terminal */
    if (load(context, cert_file, key_file, err))
        return context;
    SSL_CTX_free(context);
    return NULL;
}
