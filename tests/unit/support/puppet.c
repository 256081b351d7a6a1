#include "support/puppet.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "base/check.h"
#include "base/memory.h"

static void *converse(void *arg)
{
    struct puppet_connection *connection = arg;
    struct puppet *puppet = connection->puppet;
    if (!puppet->tls) {
        puppet->script(connection);
    } else {
        connection->tls = SSL_new(puppet->tls);
        SSL_set_fd(connection->tls, connection->socket);
        if (SSL_accept(connection->tls) == 1) {
            puppet->resumed += SSL_session_reused(connection->tls);
            puppet->script(connection);
            SSL_shutdown(connection->tls);
        }
        SSL_free(connection->tls);
    }
    close(connection->socket);
    buffer_clear(&connection->request);
    puppet->closed++;
    return NULL;
}

static void *accept_all(void *arg)
{
    struct puppet *puppet = arg;
    int socket;
    while ((socket = accept(puppet->listener, NULL, NULL)) >= 0) {
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        struct puppet_connection *connection = NEW(struct puppet_connection);
        connection->puppet = puppet;
        connection->socket = socket;
        LL_PREPEND(puppet->all, connection);
        puppet->opened++;
        CHECK(pthread_create(&connection->thread, NULL, converse, connection) == 0);
    }
    return NULL;
}

struct puppet *puppet_new(const char *address, int port, SSL_CTX *tls, puppet_script_fn *script,
                          const char *text)
{
    struct puppet *puppet = NEW(struct puppet);
    puppet->script = script;
    puppet->text = text;
    puppet->tls = tls;
    puppet->listener = socket(AF_INET, SOCK_STREAM, 0);

    struct sockaddr_in local = {.sin_family = AF_INET, .sin_port = htons(port)};
    CHECK(inet_pton(AF_INET, address, &local.sin_addr) == 1);
    CHECK(bind(puppet->listener, (struct sockaddr *)&local, sizeof local) == 0);
    CHECK(listen(puppet->listener, SOMAXCONN) == 0);
    CHECK(getsockname(puppet->listener, (struct sockaddr *)&local, &(socklen_t){sizeof local}) ==
          0);
    puppet->port = ntohs(local.sin_port);
    CHECK(pthread_create(&puppet->thread, NULL, accept_all, puppet) == 0);
    return puppet;
}

void puppet_free(struct puppet *puppet)
{
    if (!puppet)
        return;
    shutdown(puppet->listener, SHUT_RDWR);
    pthread_join(puppet->thread, NULL);
    close(puppet->listener);
    struct puppet_connection *connection, *next;
    LL_FOREACH_SAFE(puppet->all, connection, next) {
        pthread_join(connection->thread, NULL);
        free(connection);
    }
    free(puppet);
}

SSL_CTX *puppet_identity(const char *name, FILE *certificates)
{
    return puppet_identity_with(name, NULL, certificates);
}

SSL_CTX *puppet_identity_with(const char *name, const char *alternatives, FILE *certificates)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_NAME *subject = X509_get_subject_name(certificate);
    X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, (const unsigned char *)name, -1, -1, 0);
    X509_set_issuer_name(certificate, subject);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key);
    if (alternatives) {
        X509_EXTENSION *list = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, alternatives);
        CHECK(list && X509_add_ext(certificate, list, -1));
        X509_EXTENSION_free(list);
    }
    CHECK(X509_sign(certificate, key, EVP_sha256()));
    if (certificates)
        CHECK(PEM_write_X509(certificates, certificate));

    SSL_CTX *tls = SSL_CTX_new(TLS_server_method());
    CHECK(SSL_CTX_use_cert_and_key(tls, certificate, key, NULL, 1));
    X509_free(certificate);
    EVP_PKEY_free(key);
    return tls;
}

static bool is_whole(struct buffer *request)
{
    const char *text = buffer_text(request);
    const char *end = strstr(text, "\r\n\r\n"), *length = strstr(text, "Content-Length:");
    return end && length &&
           request->size >= end + 4 - text + strtoul(strchr(length, ':') + 1, NULL, 10);
}

bool puppet_read(struct puppet_connection *connection)
{
    struct buffer *request = &connection->request;
    request->size = 0;
    do {
        int most = (int)MAX(request->size, 4 * KIB);
        char *room = buffer_reserve(request, most);
        ssize_t size = connection->tls ? SSL_read(connection->tls, room, most)
                                       : read(connection->socket, room, most);
        if (size <= 0)
            return false;
        request->size += size;
    } while (!is_whole(request));
    connection->puppet->requests++;
    return true;
}

bool puppet_write(struct puppet_connection *connection, const char *text)
{
    int size = (int)strlen(text);
    return size == 0 || size == (connection->tls ? SSL_write(connection->tls, text, size)
                                                 : write(connection->socket, text, size));
}
