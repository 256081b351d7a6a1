/* Joins the router to whichever set-up there is: a lone server, Sentinels or a Cluster. */
#include "redis/client.h"

#include "base/memory.h"
#include "base/timer.h"
#include "redis/cluster.h"
#include "redis/router.h"
#include "redis/sentinels.h"
#include "redis/slots.h"

struct redis {
    struct redis_purpose purpose;
    struct redis_observer observer;
    struct redis_router *router;

    /* At most one of these. */
    struct redis_node *lone;
    struct redis_sentinels *sentinels;
    struct redis_cluster *cluster;

    struct timer *join_cluster;
};

/* NULL in a Cluster. */
static struct redis_node *only_primary(const struct redis *redis)
{
    return redis->sentinels ? redis_sentinels_primary(redis->sentinels) : redis->lone;
}

static struct redis_node *find(void *arg, int slot, struct error *why)
{
    const struct redis *redis = arg;
    if (redis->cluster)
        return redis_cluster_primary(redis->cluster, slot, why);
    struct redis_node *node = only_primary(redis);
    /* Nothing may wait for a server that could yet turn out to be part of a Cluster. */
    if (node && (node != redis->lone || redis_node_state(node) != REDIS_NODE_STARTING))
        return node;
    error_set(why, STATUS_UNAVAILABLE, REDIS_NOT_CONNECTED);
    return NULL;
}

static void learn(void *arg, const struct redis_node *node, const redisReply *error)
{
    struct redis *redis = arg;
    if (redis->cluster)
        redis_cluster_learn(redis->cluster, node, error);
}

static void on_lone_up(void *arg)
{
    struct redis *redis = arg;
    redis->observer.up(redis->observer.arg);
}

static void on_lone_down(void *arg, const struct error *err)
{
    struct redis *redis = arg;
    if (err->status == REDIS_STATUS_IS_CLUSTER)
        timer_soon(redis->join_cluster);
    else
        redis->observer.down(redis->observer.arg, err);
}

static void on_lone_hint(void *arg, const char *text, size_t size)
{
    struct redis *redis = arg;
    redis->observer.hint(redis->observer.arg, text, size);
}

static void join_cluster(void *arg)
{
    struct redis *redis = arg;
    redis_node_free(redis->lone);
    redis->lone = NULL;
    redis->cluster = redis_cluster_new(&redis->purpose, &redis->observer);
}

struct redis *redis_new(struct event_base *base, const struct redis_target *target,
                        const struct redis_script *const *scripts, const char *channel,
                        const struct redis_observer *observer)
{
    struct redis *redis = NEW(struct redis);
    *redis = (struct redis){
        .purpose = {base, target, scripts, channel},
        .observer = *observer,
        .router = redis_router_new(base, &(struct redis_directory){find, learn, redis}),
        .join_cluster = timer_new(base, join_cluster, redis),
    };
    struct redis_observer of_lone = {on_lone_up, on_lone_down, on_lone_hint, redis};
    if (target->replication.master)
        redis->sentinels = redis_sentinels_new(&redis->purpose, observer);
    else if (target->replication.peer_count > 0)
        join_cluster(redis);
    else
        redis->lone = redis_node_new(&redis->purpose, target, REDIS_ROLE_LONE, &of_lone);
    return redis;
}

void redis_free(struct redis *redis)
{
    if (!redis)
        return;
    /* What the callbacks send from here on finds no server. */
    struct redis servers = *redis;
    redis->lone = NULL;
    redis->sentinels = NULL;
    redis->cluster = NULL;
    redis_node_free(servers.lone);
    redis_sentinels_free(servers.sentinels);
    redis_cluster_free(servers.cluster);

    redis_router_free(redis->router,
                      &(struct error){STATUS_UNAVAILABLE, "the gateway is stopping"});
    timer_free(redis->join_cluster);
    free(redis);
}

void redis_visit_servers(const struct redis *redis, redis_health_fn *visit, void *arg)
{
    if (redis->cluster)
        redis_cluster_visit(redis->cluster, visit, arg);
    else if (only_primary(redis))
        visit(arg, redis_node_health(only_primary(redis)));
}

/* Redis holds a command back during a slot's move only if it names a key that is missing, and a
 * script names few of those that it uses. */
static int prepare_for_cluster(struct redis_command *command)
{
    command->may_be_resent = true;
    if (command->is_script)
        redis_command_add_absent_key(command);
    size_t size;
    const char *key = redis_command_key(command, &size);
    return redis_slot_of(key, size);
}

void redis_send(struct redis *redis, enum redis_lane lane, struct redis_command *command,
                redis_done_fn *done, void *arg)
{
    int slot = redis->cluster ? prepare_for_cluster(command) : 0;
    redis_router_send(redis->router, lane, slot, redis_command_then(command, done, arg));
}
