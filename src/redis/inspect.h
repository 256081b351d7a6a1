/* inspect.h - what a server says of itself, and whether it is fit to hold messages. No I/O. */
#pragma once

#include <hiredis/hiredis.h>
#include <stdint.h>

#include "redis/target.h"

/* `info` is the text of INFO. A missing field is 0. */
int64_t redis_inspect_number(const char *info, const char *field);
bool redis_inspect_equals(const char *info, const char *field, const char *value);

/* The value of `name` in a reply that lists names and values in turn, or NULL. */
const char *redis_inspect_pair(const redisReply *pairs, const char *name);

/* How many replicas are online and have acknowledged the stream up to `offset`. */
int redis_inspect_replicas(const char *info, int64_t offset);

/* What a server is taken for. */
enum redis_role {
    REDIS_ROLE_LONE,     /* the primary that the URL names */
    REDIS_ROLE_WATCHED,  /* the primary that Sentinels name */
    REDIS_ROLE_SHARD,    /* a primary of a Cluster */
    REDIS_ROLE_SENTINEL, /* these two are only asked the way, and not inspected */
    REDIS_ROLE_GUIDE,    /* any node of a Cluster */
};

/* The status of the error for a lone server that turns out to be a node of a Cluster. */
#define REDIS_STATUS_IS_CLUSTER STATUS_UNIMPLEMENTED

/* Checks the version, the role, eviction and, as far as INFO shows it, durability. What passes
 * by itself, such as loading or a failover, is UNAVAILABLE; all else is FAILED_PRECONDITION. */
bool redis_inspect_info(const char *info, enum redis_role role, enum redis_durability accepted,
                        struct error *err);

/* Checks the reply, perhaps an error, to `CONFIG GET` with this pattern. */
#define REDIS_FSYNC_SETTINGS "*appendfsync*"
bool redis_inspect_fsync(const redisReply *settings, enum redis_durability accepted,
                         struct error *err);
