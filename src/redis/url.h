/* url.h - the parts of a Redis URL, in the forms that target.h lists. */
#pragma once

#include "base/error.h"

/* Owns its strings, which are decoded. */
struct redis_url {
    char *host;            /* NULL for a Unix socket */
    char *path;            /* NULL for TCP */
    char *user, *password; /* NULL if absent */
    int port, database;
    bool tls;
};

bool redis_url_parse(const char *text, struct redis_url *out, struct error *err);
void redis_url_clear(struct redis_url *url);
