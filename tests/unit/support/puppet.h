/* puppet.h - a loopback server that does what a test's script says, a thread per connection. */
#pragma once

#include <openssl/ssl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/buffer.h"

struct puppet;

struct puppet_connection {
    struct puppet *puppet;
    int socket;
    SSL *tls;              /* NULL for plain HTTP */
    struct buffer request; /* the last one read, with its body */
    pthread_t thread;
    struct puppet_connection *next;
};

/* The connection is closed when it returns. It must not use cmocka's assertions. */
typedef void puppet_script_fn(struct puppet_connection *connection);

struct puppet {
    puppet_script_fn *script;
    const char *text; /* for the script's use */
    int listener, port;
    SSL_CTX *tls;
    pthread_t thread;
    struct puppet_connection *all;
    atomic_int opened, closed, requests, resumed;
};

/* Listens on `address`, an IPv4 loopback one, and `port`, or any if 0. Borrows `tls`, or NULL. */
struct puppet *puppet_new(const char *address, int port, SSL_CTX *tls, puppet_script_fn *script,
                          const char *text);

/* Its clients must have closed their connections. Accepts NULL. */
void puppet_free(struct puppet *puppet);

/* A TLS identity with a self-signed certificate for `name`, which it adds to the PEM file. */
SSL_CTX *puppet_identity(const char *name, FILE *certificates);

/* The same, with alternative names such as "DNS:a,IP:127.0.0.1". */
SSL_CTX *puppet_identity_with(const char *name, const char *alternatives, FILE *certificates);

/* For scripts. Both return false once the client has gone. */
bool puppet_read(struct puppet_connection *connection);
bool puppet_write(struct puppet_connection *connection, const char *text);
