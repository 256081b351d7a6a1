/* client.h - one event loop's way to Redis.
 *
 * It connects, checks that the server will keep what it is given, loads the scripts, and does
 * all that again by itself whenever a connection fails or stalls. Commands of one lane run in
 * the order sent, and all that a turn of the loop sends leaves in one write. */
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
    REDIS_LANE_PUBLISH,
    REDIS_LANE_WORK,
};

struct redis_observer {
    /* Every lane and the channel are usable, at first or again. Hints may have been missed. */
    void (*up)(void *arg);
    /* They no longer are, or an attempt to connect failed. FAILED_PRECONDITION means that the
     * server or our settings must change (eviction, durability, version, password), and the
     * message says how. The client keeps trying in any case. */
    void (*down)(void *arg, const struct error *err);
    /* Something was published on the channel. */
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

/* Runs once per command, never from inside redis_send(). It gets a reply or an error, valid
 * during the call:
 *   UNAVAILABLE         not connected, or no answer: the command may or may not have run
 *   RESOURCE_EXHAUSTED  Redis is at its maxmemory
 *   INTERNAL            any other error reply */
typedef void redis_done_fn(void *arg, const redisReply *reply, const struct error *err);

/* Takes `command`. While Redis is down it fails at once. `done` may be NULL. */
void redis_send(struct redis *redis, enum redis_lane lane, struct redis_command *command,
                redis_done_fn *done, void *arg);
