/* replicas.h - holding a connection's replies until the primary's replicas have the writes.
 *
 * One WAIT covers all that was sent before it, and the next is sent when it returns.
 *
 * It waits for every replica that keeps up, not just for the minimum. A failover may promote any
 * of them while the old primary still runs and the others still acknowledge its writes, as
 * SENTINEL FAILOVER does on purpose. So when one falls silent, the minimum is settled for only
 * after a few seconds, in which a failover takes the others away too. The same goes for
 * a primary that comes back from an outage with fewer replicas than it had: the missing one may be
 * the one that is being promoted. */
#pragma once

#include "redis/connection.h"

struct redis_replicas;

/* Takes `command`. Its reply is an error reply, or else its writes are replicated. */
typedef void redis_release_fn(void *arg, struct redis_command *command, const redisReply *reply);

/* Borrows `base`, `server` (its name) and `connection`, on which it sends commands of its own.
 * It also borrows `awaited`, how many replicas to wait for, which outlasts the connection. */
struct redis_replicas *redis_replicas_new(struct event_base *base, const char *server,
                                          struct redis_connection *connection, int minimum,
                                          int *awaited, redis_release_fn *release, void *arg);

/* If not, a write had better not be made: it would be stored, refused, and made again. */
bool redis_replicas_suffice(const struct redis_replicas *replicas, struct error *why);

/* A command whose reply will be held is about to be sent. */
void redis_replicas_expect(struct redis_replicas *replicas);

/* Takes both. In time the command is released, or fails for want of replicas. */
void redis_replicas_hold(struct redis_replicas *replicas, struct redis_command *command,
                         redisReply *reply);

/* Frees it, and hands over the list of the commands that it holds. Accepts NULL. */
struct redis_command *redis_replicas_close(struct redis_replicas *replicas);
