#include "redis/sentinels.h"

#include <string.h>

#include "base/memory.h"
#include "base/timer.h"
#include "telemetry/log.h"

#define ASK_INTERVAL (500 * MILLISECOND)

struct sentinel {
    struct redis_sentinels *all;
    struct redis_target *target;
    struct redis_node *node;
    struct timer *next_question;
    int64_t epoch;        /* of its latest answer, or -1 while it gives none */
    struct error trouble; /* why it gives none; OK before the first attempt has ended */
};

struct redis_sentinels {
    const struct redis_purpose *purpose;
    const char *master;
    struct redis_observer observer;
    struct redis_target *primary_target;
    struct redis_node *primary;
    int64_t epoch;      /* in which it was named */
    int known_replicas; /* those that are down included */
    size_t count;
    struct sentinel each[];
};

/* Before there is a primary, the client is down once every Sentinel has failed. */
static void report_if_hopeless(const struct redis_sentinels *all)
{
    const struct error *worst = &all->each[0].trouble;
    for (size_t i = 0; i < all->count; i++) {
        const struct error *trouble = &all->each[i].trouble;
        if (trouble->status == STATUS_OK)
            return;
        if (trouble->status == STATUS_FAILED_PRECONDITION)
            worst = trouble;
    }
    all->observer.down(all->observer.arg, worst);
}

static void on_trouble(void *arg, const struct error *err)
{
    struct sentinel *sentinel = arg;
    if (sentinel->trouble.status == STATUS_OK)
        log_warning("a sentinel is of no use", LOG_TEXT("error", err->message));
    sentinel->trouble = *err;
    sentinel->epoch = -1;
    if (!sentinel->all->primary)
        report_if_hopeless(sentinel->all);
}

static void refuse(struct sentinel *sentinel, const char *reason)
{
    struct error err;
    error_set(&err, STATUS_FAILED_PRECONDITION, "Sentinel at %s: %s",
              redis_target_describe(sentinel->target), reason);
    on_trouble(sentinel, &err);
}

static void follow(struct redis_sentinels *all, const char *host, int port)
{
    struct redis_target *old_target = all->primary_target;
    struct redis_node *old = all->primary;
    if (old && redis_target_is_at(old_target, host, port))
        return;
    all->primary_target = redis_target_at(all->purpose->target, host, port);
    all->primary =
        redis_node_new(all->purpose, all->primary_target, REDIS_ROLE_WATCHED, &all->observer);
    if (!old) { /* it may have come back in the middle of a failover */
        redis_node_await_replicas(all->primary, all->known_replicas);
    } else {
        struct error err;
        error_set(&err, STATUS_UNAVAILABLE, "Redis's primary is now %s",
                  redis_target_describe(all->primary_target));
        all->observer.down(all->observer.arg, &err);
    }
    redis_node_free(old);
    redis_target_free(old_target);
}

/* One that has missed a failover must not lead back to the old primary when the others fall silent.
 * But Sentinels that were set up afresh count from 0, so a primary that is down has no rank. */
static bool is_outranked(const struct sentinel *sentinel)
{
    const struct redis_sentinels *all = sentinel->all;
    if (sentinel->epoch < all->epoch && redis_node_state(all->primary) != REDIS_NODE_DOWN)
        return true;
    for (size_t i = 0; i < all->count; i++) {
        const struct sentinel *other = &all->each[i];
        if (other->epoch > sentinel->epoch || (other->epoch == sentinel->epoch && other < sentinel))
            return true;
    }
    return false;
}

static void on_address(void *arg, const redisReply *reply, const struct error *err)
{
    struct sentinel *sentinel = arg;
    timer_set(sentinel->next_question, ASK_INTERVAL);
    if (err || sentinel->epoch < 0 || is_outranked(sentinel) || reply->elements != 2 ||
        !reply->element[0]->str || !reply->element[1]->str)
        return;
    sentinel->all->epoch = sentinel->epoch;
    follow(sentinel->all, reply->element[0]->str, (int)strtol(reply->element[1]->str, NULL, 10));
}

static int64_t number_in(const redisReply *pairs, const char *name)
{
    const char *value = redis_inspect_pair(pairs, name);
    return value ? strtoll(value, NULL, 10) : 0;
}

static void on_state(void *arg, const redisReply *reply, const struct error *err)
{
    struct sentinel *sentinel = arg;
    struct redis_sentinels *all = sentinel->all;
    int wanted = redis_target_min_replicas(sentinel->target, false);
    if (err && strstr(err->message, "No such master")) {
        refuse(sentinel, "it watches no primary by the name in redis.master");
    } else if (err && strstr(err->message, "unknown command")) {
        refuse(sentinel, "it is no Sentinel: correct redis.sentinels");
    } else if (err) {
        refuse(sentinel, err->message);
    } else if (!all->primary && number_in(reply, "num-slaves") < wanted) {
        /* Those that are down count, so this is no passing state. */
        refuse(sentinel, "it knows of fewer replicas than redis.min_replicas: add some, or accept "
                         "that a failover loses messages with `redis.min_replicas: 0`");
    } else {
        sentinel->trouble.status = STATUS_OK;
        all->known_replicas = (int)number_in(reply, "num-slaves");
        if (all->primary)
            redis_node_know_replicas(all->primary, all->known_replicas);
        sentinel->epoch = number_in(reply, "config-epoch");
    }
}

/* During a failover, the state has the new epoch while it still has the old address. */
static void ask(void *arg)
{
    struct sentinel *sentinel = arg;
    if (redis_node_state(sentinel->node) != REDIS_NODE_UP)
        return;
    const char *master = sentinel->all->master;
    struct redis_command *state = redis_command_of("SENTINEL", "MASTER", master);
    struct redis_command *address = redis_command_of("SENTINEL", "GET-MASTER-ADDR-BY-NAME", master);
    redis_node_send(sentinel->node, REDIS_LANE_WORK, redis_command_then(state, on_state, sentinel));
    redis_node_send(sentinel->node, REDIS_LANE_WORK,
                    redis_command_then(address, on_address, sentinel));
}

struct redis_sentinels *redis_sentinels_new(const struct redis_purpose *purpose,
                                            const struct redis_observer *observer)
{
    const struct redis_replication *replication = &purpose->target->replication;
    struct redis_sentinels *all =
        memory_zeroed(1, sizeof *all + replication->peer_count * sizeof *all->each);
    all->purpose = purpose;
    all->master = replication->master;
    all->observer = *observer;
    all->count = replication->peer_count;
    for (size_t i = 0; i < all->count; i++) {
        struct sentinel *sentinel = &all->each[i];
        struct redis_observer watch = {.up = ask, .down = on_trouble, .arg = sentinel};
        sentinel->all = all;
        sentinel->epoch = -1;
        sentinel->target = redis_target_peer(purpose->target, i);
        sentinel->node = redis_node_new(purpose, sentinel->target, REDIS_ROLE_SENTINEL, &watch);
        sentinel->next_question = timer_new(purpose->base, ask, sentinel);
    }
    return all;
}

void redis_sentinels_free(struct redis_sentinels *sentinels)
{
    if (!sentinels)
        return;
    for (size_t i = 0; i < sentinels->count; i++) {
        timer_free(sentinels->each[i].next_question);
        redis_node_free(sentinels->each[i].node);
        redis_target_free(sentinels->each[i].target);
    }
    redis_node_free(sentinels->primary);
    redis_target_free(sentinels->primary_target);
    free(sentinels);
}

struct redis_node *redis_sentinels_primary(const struct redis_sentinels *sentinels)
{
    return sentinels->primary;
}
