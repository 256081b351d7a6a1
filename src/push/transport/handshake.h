/* handshake.h - what TLS to an endpoint offers and demands.
 *
 * libcurl's own TLS builds a context for each connection, which costs more than the handshake. */
#pragma once

#include <openssl/types.h>

#include "push/transport/destination.h"

/* A client with no transport yet, for the caller to free before `destination`. It resumes only
 * sessions of that destination, and so of the same rules and client certificate. */
SSL *handshake_new(struct destination *destination);

/* Handshakes are full ones for a while. */
void handshake_suspend_resumption(struct destination *destination);

bool handshake_chose_http2(const SSL *tls);

/* Why it failed, while OpenSSL still has the error. */
struct outcome handshake_failure(const SSL *tls, enum http_version offered);
