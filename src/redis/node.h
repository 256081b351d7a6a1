/* node.h - one server, and a link to it for each lane.
 *
 * The links come up and go down together: when one fails, all are replaced, again and again. */
#pragma once

#include "redis/command.h"
#include "redis/inspect.h"

#define REDIS_NOT_CONNECTED "Redis is unavailable: not connected yet"

struct redis_node;

/* What all nodes of a client share. */
struct redis_purpose {
    struct event_base *base;
    const struct redis_target *target; /* as configured */
    const struct redis_script *const *scripts;
    const char *channel; /* or NULL */
};

enum redis_node_state {
    REDIS_NODE_STARTING, /* its first attempt is under way */
    REDIS_NODE_UP,
    REDIS_NODE_DOWN,
};

/* Borrows `purpose` and `target`. A Sentinel has only the work lane. No callback may free it. */
struct redis_node *redis_node_new(const struct redis_purpose *purpose,
                                  const struct redis_target *target, enum redis_role role,
                                  const struct redis_observer *observer);

/* Fails the commands that are left. Accepts NULL. */
void redis_node_free(struct redis_node *node);

/* Its first writes wait for this many, as if they had been seen in step. */
void redis_node_await_replicas(struct redis_node *node, int count);

/* After each outage its writes wait for this many, as some may have joined unseen meanwhile. */
void redis_node_know_replicas(struct redis_node *node, int count);

enum redis_node_state redis_node_state(const struct redis_node *node);

/* Whether a command sent now could succeed. */
bool redis_node_accepts(const struct redis_node *node, enum redis_lane lane, struct error *why);

/* Takes `command`. Only while it is up. */
void redis_node_send(struct redis_node *node, enum redis_lane lane, struct redis_command *command);

/* A shard subscribes to the channel only when told to while it is up, and until it goes down. It
 * reports `up` again once it has. Other primaries always do. */
void redis_node_listen(struct redis_node *node);
bool redis_node_is_listening(const struct redis_node *node);

const struct redis_health *redis_node_health(const struct redis_node *node);
