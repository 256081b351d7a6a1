#include "model/url.h"

#include <ctype.h>
#include <curl/curl.h>
#include <string.h>

#include "base/check.h"
#include "model/zone.h"

static bool has_part(CURLU *url, CURLUPart part)
{
    char *text = NULL;
    bool present = curl_url_get(url, part, &text, 0) == CURLUE_OK;
    curl_free(text);
    return present;
}

/* libcurl has already turned spellings such as 127.1 into dotted quads. It answers `localhost`
 * itself, so no resolver can point that name elsewhere. */
static size_t host_addresses(char *host, struct address out[URL_MAX_ADDRESSES])
{
    if (strcasecmp(host, "localhost") == 0) {
        CHECK(address_parse("127.0.0.1", &out[0]) && address_parse("::1", &out[1]));
        return 2;
    }
    host[strcspn(host, "]")] = '\0';
    return address_parse(host + (host[0] == '['), out) ? 1 : 0;
}

size_t url_addresses(const char *url, struct address out[URL_MAX_ADDRESSES])
{
    CURLU *parts = curl_url();
    CHECK(parts);
    char *host = NULL;
    size_t count = 0;
    if (curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
        curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK)
        count = host_addresses(host, out);
    curl_free(host);
    curl_url_cleanup(parts);
    return count;
}

bool url_is_loopback(const char *url)
{
    struct address addresses[URL_MAX_ADDRESSES];
    return url_addresses(url, addresses) > 0 && zone_of(addresses) == ZONE_LOOPBACK;
}

bool url_may_be_private(const char *url)
{
    struct address addresses[URL_MAX_ADDRESSES];
    return url_addresses(url, addresses) == 0 || zone_of(addresses) == ZONE_PRIVATE;
}

/* libcurl alone would take one slash after the scheme, or three. */
static bool has_scheme(const char *url, const char *scheme)
{
    size_t size = strlen(scheme);
    return strncasecmp(url, scheme, size) == 0 && url[size] != '/';
}

bool url_is_plaintext(const char *url)
{
    return has_scheme(url, "http://");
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
    if (loopback_only && !url_is_loopback(url))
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
    for (const char *at = url; *at; at++)
        if (!isascii(*at))
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "the endpoint's URL must be ASCII: percent-encode its path, and write "
                             "its host in punycode");
    bool plaintext = url_is_plaintext(url);
    if (!plaintext && !has_scheme(url, "https://"))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "the endpoint's URL must start with https:// or http://, then a host");

    CURLU *parts = curl_url();
    CHECK(parts);
    bool valid = check_parts(parts, url, plaintext && !allow_plaintext, err);
    curl_url_cleanup(parts);
    return valid;
}

bool url_is_proxy(const char *url)
{
    CURLU *parts = curl_url();
    CHECK(parts);
    char *path = NULL;
    bool valid = (url_is_plaintext(url) || has_scheme(url, "https://")) && !strpbrk(url, "?#") &&
                 curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
                 has_part(parts, CURLUPART_PORT) &&
                 curl_url_get(parts, CURLUPART_PATH, &path, 0) == CURLUE_OK &&
                 strcmp(path, "/") == 0;
    curl_free(path);
    curl_url_cleanup(parts);
    return valid;
}
