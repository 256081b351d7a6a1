#include "model/url.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdio.h>
#include <string.h>

#include "base/check.h"

static bool has_part(CURLU *url, CURLUPart part)
{
    char *text = NULL;
    bool present = curl_url_get(url, part, &text, 0) == CURLUE_OK;
    curl_free(text);
    return present;
}

/* libcurl has already turned spellings such as 127.1 into dotted quads. It answers `localhost`
 * itself, so no resolver can point that name elsewhere. */
static bool is_loopback(const char *host)
{
    struct in_addr v4;
    if (inet_pton(AF_INET, host, &v4) == 1)
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;

    char literal[INET6_ADDRSTRLEN];
    struct in6_addr v6;
    if (sscanf(host, "[%45[^]]", literal) == 1 && inet_pton(AF_INET6, literal, &v6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&v6);

    return strcasecmp(host, "localhost") == 0;
}

static bool has_loopback_host(CURLU *url)
{
    char *host = NULL;
    bool loopback = curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK && is_loopback(host);
    curl_free(host);
    return loopback;
}

/* libcurl alone would take one slash after the scheme, or three. */
static bool has_scheme(const char *url, const char *scheme)
{
    size_t size = strlen(scheme);
    return strncasecmp(url, scheme, size) == 0 && url[size] != '/';
}

static bool check_parts(CURLU *parts, const char *url, bool loopback_only, struct error *err)
{
    CURLUcode code = curl_url_set(parts, CURLUPART_URL, url, 0);
    if (code != CURLUE_OK)
        return error_set(err, STATUS_INVALID_ARGUMENT, "the endpoint is not a valid URL: %s",
                         curl_url_strerror(code));
    if (has_part(parts, CURLUPART_USER) || has_part(parts, CURLUPART_PASSWORD))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "the endpoint's URL must not hold a user or a password");
    if (has_part(parts, CURLUPART_ZONEID))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "the endpoint's address must not name an IPv6 zone");
    if (loopback_only && !has_loopback_host(parts))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "plain http:// goes only to localhost or a loopback address: "
                         "use https://, or set delivery.allow_plaintext");
    return true;
}

bool url_check_endpoint(const char *url, bool allow_plaintext, struct error *err)
{
    if (strnlen(url, URL_MAX_SIZE + 1) > URL_MAX_SIZE)
        return error_set(err, STATUS_INVALID_ARGUMENT, "the endpoint's URL is longer than %d bytes",
                         URL_MAX_SIZE);
    bool plaintext = has_scheme(url, "http://");
    if (!plaintext && !has_scheme(url, "https://"))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "the endpoint's URL must start with https:// or http://, then a host");

    CURLU *parts = curl_url();
    CHECK(parts);
    bool valid = check_parts(parts, url, plaintext && !allow_plaintext, err);
    curl_url_cleanup(parts);
    return valid;
}
