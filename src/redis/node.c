#include "redis/node.h"

#include <utlist.h>

#include "base/memory.h"
#include "base/timer.h"
#include "redis/link.h"

#define FIRST_BACKOFF (10 * MILLISECOND)
#define LONGEST_BACKOFF (500 * MILLISECOND)

/* Links that last less than this do not reset the backoff. */
#define STEADY_AFTER SECOND

#define MEASURE_INTERVAL (5 * SECOND)

enum {
    CHANNEL_LINK = REDIS_LANE_COUNT,
    MAX_LINKS,
};

struct redis_node {
    const struct redis_purpose *purpose;
    const struct redis_target *target;
    enum redis_role role;
    struct redis_observer observer;

    struct redis_link *links[MAX_LINKS]; /* by lane, then the channel's */
    int unready_links;
    int awaited_replicas, known_replicas;
    enum redis_node_state state;
    struct error why_down; /* as commands report it */
    micros up_since;       /* 0 if it never was */
    micros backoff;
    struct timer *reconnect;

    struct redis_health health;
    struct timer *measure;
};

static void on_measured(void *arg, const redisReply *reply, const struct error *err)
{
    struct redis_node *node = arg;
    timer_set(node->measure, MEASURE_INTERVAL);
    if (err)
        return;
    node->health.memory_used = redis_inspect_number(reply->str, "used_memory");
    node->health.memory_max = redis_inspect_number(reply->str, "maxmemory");
}

static void measure(void *arg)
{
    struct redis_node *node = arg;
    struct redis_command *info = redis_command_of("INFO", "memory", NULL);
    redis_node_send(node, REDIS_LANE_WORK, redis_command_then(info, on_measured, node));
}

static void on_link_ready(void *arg)
{
    struct redis_node *node = arg;
    if (--node->unready_links > 0)
        return;
    if (node->state != REDIS_NODE_UP) {
        node->state = REDIS_NODE_UP;
        node->health.is_up = true;
        node->health.reconnections += node->up_since != 0;
        node->up_since = clock_now();
        if (node->role != REDIS_ROLE_SENTINEL)
            measure(node);
    }
    node->observer.up(node->observer.arg);
}

static void on_message(void *arg, const char *text, size_t size)
{
    struct redis_node *node = arg;
    node->observer.hint(node->observer.arg, text, size);
}

/* Returns the unfinished commands. */
static struct redis_command *close_links(struct redis_node *node, const char *cause)
{
    node->state = REDIS_NODE_DOWN;
    node->health.is_up = false;
    node->unready_links = 0;
    error_set(&node->why_down, STATUS_UNAVAILABLE, "Redis is unavailable: %s", cause);
    timer_set(node->measure, NEVER);

    struct redis_command *all = NULL;
    for (int i = 0; i < MAX_LINKS; i++) {
        struct redis_command *unfinished = redis_link_close(node->links[i]);
        node->links[i] = NULL;
        DL_CONCAT(all, unfinished);
    }
    return all;
}

static void on_link_failed(void *arg, const struct error *cause)
{
    struct redis_node *node = arg;
    node->awaited_replicas = MAX(node->awaited_replicas, node->known_replicas);
    bool was_steady = node->state == REDIS_NODE_UP && node->up_since < clock_now() - STEADY_AFTER;
    node->backoff =
        was_steady ? FIRST_BACKOFF : MIN(MAX(2 * node->backoff, FIRST_BACKOFF), LONGEST_BACKOFF);
    timer_set(node->reconnect, node->backoff);
    struct redis_command *unfinished = close_links(node, cause->message);

    struct error err;
    error_set(&err, cause->status, "%s at %s: %s",
              node->role == REDIS_ROLE_SENTINEL ? "Sentinel" : "Redis", node->health.server,
              cause->message);
    node->observer.down(node->observer.arg, &err);
    redis_command_fail_all(unfinished, &node->why_down);
}

static void open_link(struct redis_node *node, int index)
{
    const struct redis_purpose *purpose = node->purpose;
    struct redis_link_setup setup = {
        .target = node->target,
        .role = node->role,
        .ready = on_link_ready,
        .message = on_message,
        .awaited_replicas = &node->awaited_replicas,
        .failed = on_link_failed,
        .arg = node,
    };
    if (index == CHANNEL_LINK)
        setup.channel = purpose->channel;
    else if (node->role != REDIS_ROLE_SENTINEL)
        setup.scripts = purpose->scripts;
    if (index == REDIS_LANE_PUBLISH)
        setup.min_replicas =
            redis_target_min_replicas(node->target, node->role == REDIS_ROLE_SHARD);
    node->links[index] = redis_link_open(purpose->base, &setup);
    node->unready_links++;
}

static void open_links(void *arg)
{
    struct redis_node *node = arg;
    open_link(node, REDIS_LANE_WORK);
    if (node->role != REDIS_ROLE_SENTINEL)
        open_link(node, REDIS_LANE_PUBLISH);
    if (node->role == REDIS_ROLE_LONE || node->role == REDIS_ROLE_WATCHED)
        redis_node_listen(node);
}

struct redis_node *redis_node_new(const struct redis_purpose *purpose,
                                  const struct redis_target *target, enum redis_role role,
                                  const struct redis_observer *observer)
{
    struct redis_node *node = NEW(struct redis_node);
    *node = (struct redis_node){
        .purpose = purpose,
        .target = target,
        .role = role,
        .observer = *observer,
        .reconnect = timer_new(purpose->base, open_links, node),
        .health.server = redis_target_describe(target),
        .measure = timer_new(purpose->base, measure, node),
    };
    error_set(&node->why_down, STATUS_UNAVAILABLE, REDIS_NOT_CONNECTED);
    open_links(node);
    return node;
}

void redis_node_free(struct redis_node *node)
{
    if (!node)
        return;
    redis_command_fail_all(close_links(node, "the gateway has left the server"), &node->why_down);
    timer_free(node->reconnect);
    timer_free(node->measure);
    free(node);
}

void redis_node_await_replicas(struct redis_node *node, int count)
{
    node->awaited_replicas = count;
}

void redis_node_know_replicas(struct redis_node *node, int count)
{
    node->known_replicas = count;
}

enum redis_node_state redis_node_state(const struct redis_node *node)
{
    return node->state;
}

bool redis_node_accepts(const struct redis_node *node, enum redis_lane lane, struct error *why)
{
    if (node->state == REDIS_NODE_UP)
        return redis_link_accepts(node->links[lane], why);
    *why = node->why_down;
    return false;
}

void redis_node_send(struct redis_node *node, enum redis_lane lane, struct redis_command *command)
{
    redis_link_send(node->links[lane], command);
}

void redis_node_listen(struct redis_node *node)
{
    if (node->purpose->channel && !redis_node_is_listening(node))
        open_link(node, CHANNEL_LINK);
}

bool redis_node_is_listening(const struct redis_node *node)
{
    return node->links[CHANNEL_LINK] != NULL;
}

const struct redis_health *redis_node_health(const struct redis_node *node)
{
    return &node->health;
}
