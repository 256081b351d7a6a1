/* target.h - which Redis to use, how to reach it and what is asked of it.
 *
 *   redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]
 *   rediss://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]    TLS, with the certificate verified
 *   unix://[[USER]:PASSWORD@]/PATH[?db=DATABASE]
 *
 * USER, PASSWORD and PATH are percent-encoded. Under Sentinel there is no HOST or PORT. No error
 * quotes a URL, which may hold a secret. */
#pragma once

#include <openssl/types.h>

#include "base/error.h"
#include "redis/url.h"

/* What survives a crash of Redis's machine, from the strongest. */
enum redis_durability {
    REDIS_DURABILITY_ALWAYS,   /* every confirmed write */
    REDIS_DURABILITY_EVERYSEC, /* all but the last second or two */
    REDIS_DURABILITY_NONE,     /* nothing is promised */
};

/* What a set-up of several servers adds to the URL. All zeroes is a server on its own. */
struct redis_replication {
    const char *master; /* the primary's name among the Sentinels; NULL without them */
    char **peers; /* the Sentinels, or else more nodes of a Cluster, each a valid HOST[:PORT] */
    size_t peer_count;
    const char *sentinel_user, *sentinel_password; /* or NULL */
    bool has_min_replicas;
    int min_replicas;
};

/* Immutable once in use, so threads share it. */
struct redis_target {
    struct redis_url url;
    enum redis_durability accepted;
    SSL_CTX *tls; /* NULL for plain text */
    char *description;
    struct redis_replication replication; /* its owner may set this; the strings are borrowed */
};

/* `ca_file`, if not NULL, is trusted beside the system's authorities, and needs rediss://.
 * A server that keeps less than `accepted` is refused. It reads files: call it at start. */
struct redis_target *redis_target_new(const char *url, const char *ca_file,
                                      enum redis_durability accepted, struct error *err);

/* Each returns another server of the same set-up, to be freed like any target. */
struct redis_target *redis_target_at(const struct redis_target *target, const char *host, int port);
struct redis_target *redis_target_peer(const struct redis_target *target, size_t index);

bool redis_target_is_at(const struct redis_target *target, const char *host, int port);

/* How many replicas must have a write before it counts. */
int redis_target_min_replicas(const struct redis_target *target, bool in_cluster);

/* Accepts NULL. */
void redis_target_free(struct redis_target *target);

/* The URL without its user and password. */
const char *redis_target_describe(const struct redis_target *target);

/* Channels, unlike keys, are shared by a server's databases: put this in a channel's name. */
int redis_target_database(const struct redis_target *target);
