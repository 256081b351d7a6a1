#include "redis/inspect.h"

#include <stdlib.h>
#include <string.h>

enum {
    OLDEST_VERSION = 7 /* Valkey reports itself as Redis 7.2 */
};

/* The value runs to the end of its line. A missing field is empty. */
static const char *find_value(const char *info, const char *field)
{
    size_t size = strlen(field);
    for (const char *at = info; (at = strstr(at, field)); at += size)
        if ((at == info || at[-1] == '\n') && at[size] == ':')
            return at + size + 1;
    return "";
}

static int value_length(const char *value)
{
    return (int)strcspn(value, "\r\n");
}

int64_t redis_inspect_number(const char *info, const char *field)
{
    return strtoll(find_value(info, field), NULL, 10);
}

bool redis_inspect_equals(const char *info, const char *field, const char *value)
{
    const char *found = find_value(info, field);
    size_t size = strlen(value);
    return (size_t)value_length(found) == size && strncmp(found, value, size) == 0;
}

int redis_inspect_replicas(const char *info, int64_t offset)
{
    static const char online[] = ",state=online,offset=";
    int count = 0;
    for (const char *at = info; (at = strstr(at, online)); at++)
        count += strtoll(at + strlen(online), NULL, 10) >= offset;
    return count;
}

static bool check_kind(const char *info, enum redis_role role, struct error *err)
{
    const char *version = find_value(info, "redis_version");
    if (redis_inspect_number(info, "redis_version") < OLDEST_VERSION)
        return error_set(err, STATUS_FAILED_PRECONDITION,
                         "its version is \"%.*s\": use Redis %d or later, or Valkey",
                         value_length(version), version, OLDEST_VERSION);
    if (redis_inspect_number(info, "cluster_enabled") && role == REDIS_ROLE_LONE)
        return error_set(err, REDIS_STATUS_IS_CLUSTER, "it is a node of a Cluster");
    if (redis_inspect_equals(info, "role", "master"))
        return true;
    if (role != REDIS_ROLE_LONE)
        return error_set(err, STATUS_UNAVAILABLE, "it is no longer the primary");
    return error_set(err, STATUS_FAILED_PRECONDITION,
                     "it is a replica or a Sentinel: point redis.url at the primary, or set "
                     "redis.sentinels");
}

/* The volatile policies are no safer, since some of our keys have an expiry. */
static bool check_eviction(const char *info, struct error *err)
{
    const char *policy = find_value(info, "maxmemory_policy");
    return redis_inspect_equals(info, "maxmemory_policy", "noeviction") ||
           error_set(err, STATUS_FAILED_PRECONDITION,
                     "its maxmemory-policy is \"%.*s\", so it could evict messages: set "
                     "`maxmemory-policy noeviction`",
                     value_length(policy), policy);
}

static bool refuse_durability(const char *finding, const char *remedy, const char *level,
                              struct error *err)
{
    return error_set(err, STATUS_FAILED_PRECONDITION,
                     "%s, so a crash could lose confirmed messages: %s, or accept the risk with "
                     "`redis.accept_durability: %s`",
                     finding, remedy, level);
}

bool redis_inspect_info(const char *info, enum redis_role role, enum redis_durability accepted,
                        struct error *err)
{
    if (!check_kind(info, role, err) || !check_eviction(info, err))
        return false;
    if (redis_inspect_number(info, "loading"))
        return error_set(err, STATUS_UNAVAILABLE, "it is loading its data");
    if (accepted != REDIS_DURABILITY_NONE && !redis_inspect_number(info, "aof_enabled"))
        return refuse_durability("it keeps no append-only file",
                                 "set `appendonly yes` and `appendfsync always`", "none", err);
    return true;
}

const char *redis_inspect_pair(const redisReply *pairs, const char *name)
{
    for (size_t i = 0; pairs->type == REDIS_REPLY_ARRAY && i + 1 < pairs->elements; i += 2)
        if (pairs->element[i]->str && strcmp(pairs->element[i]->str, name) == 0)
            return pairs->element[i + 1]->str;
    return NULL;
}

bool redis_inspect_fsync(const redisReply *settings, enum redis_durability accepted,
                         struct error *err)
{
    if (accepted == REDIS_DURABILITY_NONE)
        return true;
    const char *fsync = redis_inspect_pair(settings, "appendfsync");
    const char *paused = redis_inspect_pair(settings, "no-appendfsync-on-rewrite");
    if (!fsync)
        return refuse_durability("it does not show whether it syncs its append-only file",
                                 "allow `CONFIG GET`", "none", err);
    if (paused && strcmp(paused, "no") != 0)
        return refuse_durability("it stops syncing during rewrites",
                                 "set `no-appendfsync-on-rewrite no`", "none", err);
    if (strcmp(fsync, "always") == 0)
        return true;
    if (strcmp(fsync, "everysec") != 0)
        return refuse_durability("it never syncs its append-only file", "set `appendfsync always`",
                                 "none", err);
    return accepted == REDIS_DURABILITY_EVERYSEC ||
           refuse_durability("it syncs only once a second", "set `appendfsync always`", "everysec",
                             err);
}
