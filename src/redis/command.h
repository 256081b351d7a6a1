/* command.h - a command, held in the form in which it is sent, so that it is never copied again.
 * client.h declares the functions that build one. */
#pragma once

#include "base/buffer.h"
#include "redis/client.h"

struct redis_command {
    struct buffer bytes; /* begins with a gap for the count of arguments, which is known last */
    size_t start;        /* where the bytes to send begin, once sealed */
    size_t argument_count;
    bool is_script;
    bool may_be_resent;        /* or else its bytes are freed once they are written */
    uint16_t resends, reloads; /* counted by the router */

    /* For the client. */
    redis_done_fn *done;
    void *arg;

    /* For the router. `take_back` sees the outcome first, and returns true to keep the command. */
    bool (*take_back)(struct redis_command *command, const redisReply *reply);
    struct redis_route *route;
    uint64_t sequence;

    /* Shared, since a larger struct would leave malloc's fast path. */
    union {
        int64_t stream_end; /* until answered: the stream's position once all of it is written */
        redisReply *reply;  /* then, while it waits for replicas */
    };

    struct redis_command *prev, *next;
};

/* A command with up to two arguments; NULL is none. */
struct redis_command *redis_command_of(const char *name, const char *first, const char *second);

/* Returns `command`, with this callback. */
struct redis_command *redis_command_then(struct redis_command *command, redis_done_fn *done,
                                         void *arg);

/* Makes a script declare one more key, which is in the slot of its first and never exists. */
void redis_command_add_absent_key(struct redis_command *command);

/* Makes the bytes from `start` on a whole command. */
void redis_command_seal(struct redis_command *command);

/* Runs the command's callback, if it has one, and frees it. An error reply comes with its `err`. */
void redis_command_finish(struct redis_command *command, const redisReply *reply,
                          const struct error *err);

/* Whether `reply`, which may be NULL, is an error that starts with `prefix`. */
bool redis_reply_is_error(const redisReply *reply, const char *prefix);

/* Finishes each command of a list with `err`. */
void redis_command_fail_all(struct redis_command *commands, const struct error *err);
