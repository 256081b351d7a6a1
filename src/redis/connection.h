/* connection.h - one pipeline to one server: commands go out, and replies come back in order.
 *
 * It knows nothing of what replies mean, and lives for one attempt: once it has failed, its owner
 * closes it. It fails, too, after about five seconds without a sign of life. */
#pragma once

#include "redis/command.h"

struct redis_connection;

/* None runs from inside a function of this header. Only `failed` may close the connection. */
struct redis_connection_handler {
    /* Takes `command` and `reply`, which may be an error reply. */
    void (*reply)(void *arg, struct redis_command *command, redisReply *reply);
    /* A message from a channel. NULL for a connection that subscribes to none. */
    void (*message)(void *arg, const char *text, size_t size);
    void (*failed)(void *arg, const struct error *err);
    void *arg;
};

/* Starts to connect; commands may be sent at once. Borrows `base` and `target`. */
struct redis_connection *redis_connection_open(struct event_base *base,
                                               const struct redis_target *target,
                                               const struct redis_connection_handler *handler);

/* Takes `command`, and writes it at the end of the loop's turn. */
void redis_connection_send(struct redis_connection *connection, struct redis_command *command);

/* Whether every command has had its reply. */
bool redis_connection_is_idle(const struct redis_connection *connection);

/* Makes it fail at the end of the turn. The first reason given is the one reported. */
void redis_connection_abort(struct redis_connection *connection, const struct error *err);

/* Frees it, and hands over the list of its unanswered commands. Accepts NULL. */
struct redis_command *redis_connection_close(struct redis_connection *connection);
