/* client.h - one event loop's way to Redis.
 *
 * It finds the primary, or a Cluster's primaries, checks that each will keep what it is given,
 * loads the scripts, and does all that again by itself whenever a connection fails or stalls.
 * All that a turn of the loop sends on a connection leaves in one write.
 *
 * Among the commands of one lane and hash slot, a script is the last to run and to be answered
 * of all that were sent up to it. No command runs in a slot of which only a part is there. */
#pragma once

#include <hiredis/hiredis.h>
#include <stdint.h>

#include "base/error.h"

struct event_base;
struct redis;
struct redis_command;
struct redis_target;

struct redis_script {
    const char *name, *sha1, *source;
};

/* Each lane is a connection, so that large publishes do not delay leases and acks. */
enum redis_lane {
    /* For all that must survive a failover: its writes succeed only once replicas have them. */
    REDIS_LANE_PUBLISH,
    REDIS_LANE_WORK,
    REDIS_LANE_COUNT,
};

struct redis_observer {
    /* A primary is usable, at first or again, and so is the channel. Hints may have been missed,
     * and the primary may lack its predecessor's last writes. */
    void (*up)(void *arg);
    /* No primary is usable, or an attempt to connect failed. FAILED_PRECONDITION means that the
     * server or our settings must change (eviction, durability, version, password), and the
     * message says how. The client keeps trying in any case. */
    void (*down)(void *arg, const struct error *err);
    /* Something was published on the channel. It may be reported twice. */
    void (*hint)(void *arg, const char *text, size_t size);
    void *arg;
};

/* Borrows all its arguments but `observer`. `scripts` ends with NULL. `channel` may be NULL. */
struct redis *redis_new(struct event_base *base, const struct redis_target *target,
                        const struct redis_script *const *scripts, const char *channel,
                        const struct redis_observer *observer);

/* Fails the commands that are left, and those that their callbacks send. Not for use inside
 * one of this client's callbacks. Accepts NULL. */
void redis_free(struct redis *redis);

struct redis_health {
    const char *server; /* its URL, without secrets */
    bool is_up;
    int64_t reconnections;
    int64_t memory_used, memory_max; /* in bytes, a few seconds old; a maximum of 0 is none */
};

typedef void redis_health_fn(void *arg, const struct redis_health *health);

/* Reports on each primary that is known, with no I/O. */
void redis_visit_servers(const struct redis *redis, redis_health_fn *visit, void *arg);

/* A command's first argument is its first key: it decides which server gets it. */
struct redis_command *redis_command(const char *name);

/* Runs `script`. The first `key_count` arguments are its keys. */
struct redis_command *redis_script_command(const struct redis_script *script, int key_count);

void redis_add(struct redis_command *command, const void *data, size_t size);
void redis_add_text(struct redis_command *command, const char *text);
void redis_add_number(struct redis_command *command, int64_t number);

/* Adds an argument of `size` bytes, which the caller writes at the result before it next
 * touches the command. */
void *redis_add_room(struct redis_command *command, size_t size);

/* The first key, which is not NUL-terminated. Empty if it has no argument. */
const char *redis_command_key(const struct redis_command *command, size_t *size);

/* Runs once per command, never from inside redis_send(). It gets a reply or an error, valid
 * during the call:
 *   UNAVAILABLE         not connected, no answer, or too few replicas: it may or may not have run
 *   RESOURCE_EXHAUSTED  Redis is at its maxmemory
 *   INTERNAL            any other error reply */
typedef void redis_done_fn(void *arg, const redisReply *reply, const struct error *err);

/* Takes `command`. While its server is down it fails at once. `done` may be NULL. */
void redis_send(struct redis *redis, enum redis_lane lane, struct redis_command *command,
                redis_done_fn *done, void *arg);
