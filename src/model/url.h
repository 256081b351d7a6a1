/* url.h - which URLs may be push endpoints, and what a URL says of where it leads. */
#pragma once

#include "base/address.h"
#include "base/error.h"

#define URL_MAX_SIZE 2048
#define URL_MAX_ADDRESSES 2

/* Accepts https, and http to `localhost` or a loopback address; with `allow_plaintext`, http to
 * any host. Refuses a user or a password. An error never repeats the URL, which may hold secrets.
 */
bool url_check_endpoint(const char *url, bool allow_plaintext, struct error *err);

/* Whether it is http or https, an optional user and password, a host, a port and no more. */
bool url_is_proxy(const char *url);

bool url_is_plaintext(const char *url);

/* The addresses that need no look-up: one for a literal, two for `localhost`, or none. */
size_t url_addresses(const char *url, struct address out[URL_MAX_ADDRESSES]);

/* Whether the host is `localhost` or a loopback address. */
bool url_is_loopback(const char *url);

/* Whether the host is a private address, or a name that only a look-up can place. */
bool url_may_be_private(const char *url);
