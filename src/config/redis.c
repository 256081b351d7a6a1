/* redis.c - the `redis` section. */
#include <string.h>
#include <strings.h>

#include "config/loader.h"

enum {
    MIN_REDIS_MEMORY = 1000000, /* less is surely a missing unit */
    MAX_PEERS = 16,
    MAX_MIN_REPLICAS = 16,
};

static bool check_url(struct loader *loader, const struct redis_url *url)
{
    bool has_address = url->host || url->path,
         has_sentinels = loader_has(loader, "redis.sentinels");
    if (has_sentinels && has_address)
        return REFUSE(loader, "redis.url must name no server when redis.sentinels do: write it as "
                              "in redis://USER:PASSWORD@/DATABASE, or leave it out");
    return has_sentinels || has_address || REFUSE(loader, "redis.url: the Redis URL needs a host");
}

static bool load_url(struct loader *loader)
{
    struct config *config = loader->config;
    if (loader_has(loader, "redis.url"))
        config->redis_url = loader->settings->redis->url;
    else if (loader_has(loader, "redis.sentinels"))
        config->redis_url = arena_text(&config->arena, "redis://");
    else
        return true;
    struct redis_url url;
    if (!redis_url_parse(config->redis_url, &url, loader->err))
        return REFUSE(loader, "redis.url: %s", loader->err->message);
    bool valid = check_url(loader, &url);
    redis_url_clear(&url);
    return valid;
}

static bool load_peers(struct loader *loader, const char *key, char **peers, size_t count)
{
    if (count == 0 || count > MAX_PEERS)
        return REFUSE(loader, "%s must list from 1 to %d servers", key, MAX_PEERS);
    for (size_t i = 0; i < count; i++) {
        struct redis_url url = {0};
        if (!redis_url_parse_peer(peers[i], REDIS_PORT, &url, loader->err))
            return REFUSE(loader, "%s[%zu] %s", key, i, loader->err->message);
        redis_url_clear(&url);
    }
    loader->config->redis_replication.peers = peers;
    loader->config->redis_replication.peer_count = count;
    return true;
}

static bool load_sentinels(struct loader *loader)
{
    static const char *const dependent[] = {"redis.master", "redis.sentinel_user",
                                            "redis.sentinel_password"};
    if (!loader_has(loader, "redis.sentinels")) {
        for (size_t i = 0; i < COUNT_OF(dependent); i++)
            if (loader_has(loader, dependent[i]))
                return REFUSE(loader, "%s needs redis.sentinels", dependent[i]);
        return true;
    }
    const RedisSettings *settings = loader->settings->redis;
    if (!settings->master[0])
        return REFUSE(loader, "redis.sentinels needs redis.master, their name for the primary");
    if (settings->sentinel_user[0] && !settings->sentinel_password[0])
        return REFUSE(loader, "redis.sentinel_user needs redis.sentinel_password");

    struct redis_replication *replication = &loader->config->redis_replication;
    replication->master = settings->master;
    replication->sentinel_user = settings->sentinel_user[0] ? settings->sentinel_user : NULL;
    replication->sentinel_password =
        settings->sentinel_password[0] ? settings->sentinel_password : NULL;
    return load_peers(loader, "redis.sentinels", settings->sentinels, settings->n_sentinels);
}

static bool load_seeds(struct loader *loader)
{
    if (!loader_has(loader, "redis.seeds"))
        return true;
    if (!loader->config->redis_url || loader->config->redis_replication.master)
        return REFUSE(loader,
                      "redis.seeds needs a redis.url that names a node of the same Cluster");
    const RedisSettings *settings = loader->settings->redis;
    return load_peers(loader, "redis.seeds", settings->seeds, settings->n_seeds);
}

static bool load_min_replicas(struct loader *loader)
{
    if (!loader_has(loader, "redis.min_replicas"))
        return true;
    int count = loader->settings->redis->min_replicas;
    if (count < 0 || count > MAX_MIN_REPLICAS)
        return REFUSE(loader, "redis.min_replicas must be from 0 to %d", MAX_MIN_REPLICAS);
    loader->config->redis_replication.has_min_replicas = true;
    loader->config->redis_replication.min_replicas = count;
    return count == 0 || loader->config->redis_url ||
           REFUSE(loader, "redis.min_replicas needs an external Redis: the embedded one has no "
                          "replicas");
}

static bool load_durability(struct loader *loader)
{
    static const char *const levels[] = {
        [REDIS_DURABILITY_ALWAYS] = "always",
        [REDIS_DURABILITY_EVERYSEC] = "everysec",
        [REDIS_DURABILITY_NONE] = "none",
    };
    int level =
        loader_has(loader, "redis.accept_durability")
            ? loader_choose(loader->settings->redis->accept_durability, levels, COUNT_OF(levels))
            : REDIS_DURABILITY_ALWAYS;
    if (level < 0)
        return REFUSE(loader, "redis.accept_durability must be always, everysec or none");
    if (level != REDIS_DURABILITY_ALWAYS && !loader->config->redis_url)
        return REFUSE(loader, "redis.accept_durability needs redis.url: the embedded Redis always "
                              "syncs every write");
    loader->config->redis_accept_durability = (enum redis_durability)level;
    return true;
}

static bool load_ca_file(struct loader *loader)
{
    struct config *config = loader->config;
    if (!loader_has(loader, "redis.ca_file"))
        return true;
    if (!config->redis_url || strncasecmp(config->redis_url, "rediss:", strlen("rediss:")) != 0)
        return REFUSE(loader, "redis.ca_file needs a redis.url that starts with rediss://");
    return loader_readable_path(loader, "redis.ca_file", loader->settings->redis->ca_file,
                                &config->redis_ca_file);
}

static bool load_memory(struct loader *loader)
{
    int64_t bytes = loader->settings->redis ? loader->settings->redis->max_memory : 0;
    loader->config->redis_max_memory = bytes;
    if (bytes != 0 && loader->config->redis_url)
        return REFUSE(loader, "redis.max_memory is for the embedded Redis: with redis.url, set "
                              "maxmemory on that server");
    return bytes == 0 || bytes >= MIN_REDIS_MEMORY ||
           REFUSE(loader, "redis.max_memory must be a size of 1MB or more, such as 512MiB");
}

bool load_redis(struct loader *loader)
{
    return load_url(loader) && load_sentinels(loader) && load_seeds(loader) &&
           load_min_replicas(loader) && load_durability(loader) && load_ca_file(loader) &&
           load_memory(loader);
}
