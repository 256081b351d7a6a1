#include "push/transport/destination.h"

#include <ctype.h>
#include <string.h>

#include "base/check.h"
#include "base/memory.h"

/* Two parts of the URL, of which the second may be absent. */
static char *join_parts(CURLU *url, CURLUPart first, const char *between, CURLUPart second)
{
    char *head = NULL, *tail = NULL;
    curl_url_get(url, first, &head, 0);
    curl_url_get(url, second, &tail, CURLU_NO_DEFAULT_PORT);
    char *joined = memory_printf("%s%s%s", head ? head : "", tail ? between : "", tail ? tail : "");
    curl_free(head);
    curl_free(tail);
    return joined;
}

/* In lower case, and without the brackets of an IPv6 address, or the dot that ends a full name. */
static char *bare_host(CURLU *url)
{
    char *host = NULL;
    if (curl_url_get(url, CURLUPART_HOST, &host, CURLU_PUNYCODE) != CURLUE_OK)
        CHECK(curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK);
    const char *start = host + (host[0] == '[');
    size_t size = strlen(start);
    size -= size > 1 && strchr("].", start[size - 1]);
    char *bare = memory_printf("%.*s", (int)size, start);
    for (char *letter = bare; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    curl_free(host);
    return bare;
}

/* Leaves libcurl a URL that it dials with no handshake. */
static void take_over_tls(struct destination *destination)
{
    CURLU *url = destination->url;
    char *port = NULL;
    destination->tls_name = bare_host(url);
    CHECK(curl_url_get(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK &&
          curl_url_set(url, CURLUPART_SCHEME, "http", 0) == CURLUE_OK &&
          curl_url_set(url, CURLUPART_PORT, port, 0) == CURLUE_OK);
    curl_free(port);
}

void destination_set_url(struct destination *destination, const char *url)
{
    destination->url = curl_url();
    CHECK(destination->url);
    curl_url_set(destination->url, CURLUPART_URL, url, 0); /* if it is bad, each dial says so */
    destination->host = join_parts(destination->url, CURLUPART_HOST, ":", CURLUPART_PORT);
    destination->target = join_parts(destination->url, CURLUPART_PATH, "?", CURLUPART_QUERY);
    char *scheme = NULL;
    curl_url_get(destination->url, CURLUPART_SCHEME, &scheme, 0);
    if (scheme && strcmp(scheme, "http") != 0)
        take_over_tls(destination);
    curl_free(scheme);
}

void destination_set_version(struct destination *destination, enum http_version version)
{
    destination->version =
        version == HTTP_NEGOTIATED && !destination->tls_name ? HTTP_1_1 : version;
    destination_expect(destination, DESTINATION_MOST_POSTS_PER_LINE);
}

void destination_expect(struct destination *destination, int posts)
{
    destination->posts_per_line = destination->version == HTTP_1_1 ? 1 : posts;
}

void destination_clear(struct destination *destination)
{
    curl_url_cleanup(destination->url);
    free(destination->host);
    free(destination->target);
    free(destination->tls_name);
    SSL_SESSION_free(destination->session);
    identity_free(destination->identity);
}
