/* server.h - one worker's connections, each speaking HTTP/1.1 or HTTP/2 to the API's router.
 *
 * Use a server only on its loop's thread. The process must ignore SIGPIPE. */
#pragma once

#include <openssl/types.h>

#include "api/router.h"

struct event_base;
struct server;

typedef void server_drained_fn(void *arg);

/* Borrows `base` and all that `options` points to. */
struct server *server_new(struct event_base *base, const struct router_options *options);

/* Borrows `tls`, until the next call, for new connections. With NULL they are plain. */
void server_set_tls(struct server *server, SSL_CTX *tls);

/* Takes `fd`, a connected, non-blocking socket. */
void server_adopt(struct server *server, int fd);

/* Refuses new calls, and closes each connection once its calls have ended. `done` runs when none
 * is left, never from inside this function, and may free the server. */
void server_drain(struct server *server, server_drained_fn *done, void *arg);

/* Cancels the calls that are left. Their handlers may still end them later. Accepts NULL. */
void server_free(struct server *server);
