/* url.h - the parts of a Redis URL, in the forms that target.h lists. */
#pragma once

#include "base/error.h"

enum {
    REDIS_PORT = 6379,
    REDIS_SENTINEL_PORT = 26379,
};

/* Owns its strings, which are decoded. */
struct redis_url {
    char *host;            /* NULL for a Unix socket, or if it is left to Sentinels */
    char *path;            /* NULL for TCP */
    char *user, *password; /* NULL if absent */
    int port, database;
    bool tls;
};

bool redis_url_parse(const char *text, struct redis_url *out, struct error *err);

/* Whether `url` is well-formed. */
bool redis_url_check(const char *url, struct error *err);

/* Reads HOST[:PORT], where an IPv6 address is in brackets. */
bool redis_url_parse_peer(const char *text, int default_port, struct redis_url *out,
                          struct error *err);

void redis_url_clear(struct redis_url *url);
