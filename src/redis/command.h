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

    /* For the client. */
    redis_done_fn *done;
    void *arg;
    int resends;

    /* For the connection. */
    int64_t stream_end; /* the stream's position once all of it is written */

    struct redis_command *prev, *next;
};

/* Makes the bytes from `start` on a whole command. */
void redis_command_seal(struct redis_command *command);

/* Runs the command's callback, if it has one, and frees it. */
void redis_command_finish(struct redis_command *command, const redisReply *reply,
                          const struct error *err);

/* Finishes each command of a list with `err`. */
void redis_command_fail_all(struct redis_command *commands, const struct error *err);
