#include "api/origin.h"

#include <stdio.h>
#include <string.h>

#include "model/url.h"

#define SCHEME "http://"
#define SECURE_SCHEME "https://"

static bool is_loopback(struct origin_guard *guard, const char *host)
{
    if (*host && strcmp(host, guard->good_host) == 0)
        return true;
    if (strlen(host) >= sizeof guard->good_host || strpbrk(host, "/?#"))
        return false;

    /* Plain HTTP makes a good endpoint exactly when it goes to loopback. */
    char url[sizeof SCHEME + sizeof guard->good_host];
    (void)snprintf(url, sizeof url, SCHEME "%s", host);
    if (!url_check_endpoint(url, false, &(struct error){0}))
        return false;
    memcpy(guard->good_host, host, strlen(host) + 1);
    return true;
}

static bool is_same_origin(const char *origin, const char *host)
{
    bool is_web = strncmp(origin, SCHEME, strlen(SCHEME)) == 0 ||
                  strncmp(origin, SECURE_SCHEME, strlen(SECURE_SCHEME)) == 0;
    return host && is_web && strcasecmp(strchr(origin, '/') + strlen("//"), host) == 0;
}

bool origin_check(struct origin_guard *guard, const char *host, const char *origin,
                  const char *fetch_site, struct error *err)
{
    /* Browsers always send a Host. HTTP/1.0 health checkers may not. */
    if (host && !guard->takes_any_host && !is_loopback(guard, host))
        return error_set(err, STATUS_PERMISSION_DENIED,
                         "The Host \"%.100s\" is refused: without authentication, the gateway "
                         "answers only to localhost and to loopback addresses.",
                         host);

    /* "same-site" is refused too: it includes every other port of localhost. */
    bool foreign =
        fetch_site && strcmp(fetch_site, "same-origin") != 0 && strcmp(fetch_site, "none") != 0;
    if (foreign || (origin && !is_same_origin(origin, host)))
        return error_set(err, STATUS_PERMISSION_DENIED,
                         "Requests from the web pages of other origins are refused.");
    return true;
}
