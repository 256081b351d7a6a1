/* url.h - which URLs may be push endpoints. */
#pragma once

#include "base/error.h"

#define URL_MAX_SIZE 2048

/* Accepts https, and http to `localhost` or a loopback address; with `allow_plaintext`, http to
 * any host. Refuses a user or a password. An error never repeats the URL, which may hold secrets.
 */
bool url_check_endpoint(const char *url, bool allow_plaintext, struct error *err);
