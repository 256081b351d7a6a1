#include "redis/url.h"

#include <event2/http.h>
#include <string.h>
#include <sys/un.h>

#include "base/check.h"
#include "base/memory.h"

enum {
    MAX_DATABASE_DIGITS = 9
};

static bool refuse(struct error *err, const char *reason)
{
    return error_set(err, STATUS_INVALID_ARGUMENT, "the Redis URL %s", reason);
}

static bool decode(const char *text, size_t size, char **out, struct error *err)
{
    char *encoded = memory_printf("%.*s", (int)size, text);
    size_t decoded_size;
    *out = evhttp_uridecode(encoded, 0, &decoded_size);
    CHECK(*out);
    free(encoded);
    return strlen(*out) == decoded_size || refuse(err, "cannot contain %00");
}

static bool parse_credentials(const char *text, struct redis_url *url, struct error *err)
{
    if (!text)
        return true;
    const char *colon = strchr(text, ':');
    if (!colon || !colon[1])
        return refuse(err, "needs USER:PASSWORD or :PASSWORD before its @");
    if (colon > text && !decode(text, (size_t)(colon - text), &url->user, err))
        return false;
    return decode(colon + 1, strlen(colon + 1), &url->password, err);
}

static bool parse_database(const char *text, const char *prefix, struct redis_url *url)
{
    if (strncmp(text, prefix, strlen(prefix)) != 0)
        return false;
    text += strlen(prefix);
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > MAX_DATABASE_DIGITS || text[digits])
        return false;
    url->database = (int)strtol(text, NULL, 10);
    return true;
}

static bool parse_unix(const struct evhttp_uri *uri, struct redis_url *url, struct error *err)
{
    const char *path = evhttp_uri_get_path(uri), *query = evhttp_uri_get_query(uri);
    if (*evhttp_uri_get_host(uri) || evhttp_uri_get_port(uri) >= 0 || !*path)
        return refuse(err, "needs an absolute path, as in unix:///run/redis.sock");
    if (query && !parse_database(query, "db=", url))
        return refuse(err, "takes no option but ?db=NUMBER");
    if (!decode(path, strlen(path), &url->path, err))
        return false;
    return strlen(url->path) < sizeof((struct sockaddr_un){0}.sun_path) ||
           refuse(err, "has a path that is too long for a Unix socket");
}

static void take_host(const struct evhttp_uri *uri, int default_port, struct redis_url *url)
{
    const char *host = evhttp_uri_get_host(uri);
    int port = evhttp_uri_get_port(uri);
    url->host =
        *host == '[' ? memory_printf("%.*s", (int)strlen(host) - 2, host + 1) : memory_text(host);
    url->port = port < 0 ? default_port : port;
}

static bool parse_tcp(const struct evhttp_uri *uri, struct redis_url *url, struct error *err)
{
    const char *host = evhttp_uri_get_host(uri), *path = evhttp_uri_get_path(uri);
    int port = evhttp_uri_get_port(uri);
    if (!*host && port >= 0)
        return refuse(err, "needs a host");
    if (port == 0)
        return refuse(err, "needs a port from 1 to 65535");
    if (evhttp_uri_get_query(uri))
        return refuse(err, "takes no options after a ?");
    if (*path && strcmp(path, "/") != 0 && !parse_database(path, "/", url))
        return refuse(err, "takes only a database number as its path");
    if (*host)
        take_host(uri, REDIS_PORT, url);
    return true;
}

static bool parse_address(const struct evhttp_uri *uri, struct redis_url *url, struct error *err)
{
    const char *scheme = evhttp_uri_get_scheme(uri);
    if (scheme && evhttp_uri_get_host(uri)) {
        url->tls = strcasecmp(scheme, "rediss") == 0;
        if (url->tls || strcasecmp(scheme, "redis") == 0)
            return parse_tcp(uri, url, err);
        if (strcasecmp(scheme, "unix") == 0)
            return parse_unix(uri, url, err);
    }
    return refuse(err, "must start with redis://, rediss:// or unix://");
}

bool redis_url_parse(const char *text, struct redis_url *out, struct error *err)
{
    struct evhttp_uri *uri = strchr(text, '#') ? NULL : evhttp_uri_parse(text);
    if (!uri)
        return refuse(err, "is not of the form redis://USER:PASSWORD@HOST:PORT/DATABASE, with any "
                           "special characters of the password percent-encoded");
    struct redis_url url = {0};
    bool parsed =
        parse_address(uri, &url, err) && parse_credentials(evhttp_uri_get_userinfo(uri), &url, err);
    evhttp_uri_free(uri);
    if (parsed)
        *out = url;
    else
        redis_url_clear(&url);
    return parsed;
}

bool redis_url_check(const char *url, struct error *err)
{
    struct redis_url parts = {0};
    bool valid = redis_url_parse(url, &parts, err);
    redis_url_clear(&parts);
    return valid;
}

bool redis_url_parse_peer(const char *text, int default_port, struct redis_url *out,
                          struct error *err)
{
    char *whole = memory_printf("redis://%s", text);
    struct evhttp_uri *uri = strpbrk(text, "@/?#,") ? NULL : evhttp_uri_parse(whole);
    free(whole);
    bool parsed = uri && *evhttp_uri_get_host(uri) && evhttp_uri_get_port(uri) != 0;
    if (parsed)
        take_host(uri, default_port, out);
    if (uri)
        evhttp_uri_free(uri);
    return parsed || error_set(err, STATUS_INVALID_ARGUMENT, "must be HOST or HOST:PORT");
}

void redis_url_clear(struct redis_url *url)
{
    free(url->host);
    free(url->path);
    free(url->user);
    free(url->password);
    *url = (struct redis_url){0};
}
