/* router.h - getting each command to its server in order, however often it is turned back.
 *
 * A server turns a command back unrun when it has forgotten the script, or when the command's
 * slot has moved or is moving. Each lane of each slot is a route. While any command of a route is
 * parked, later ones park behind it, and all leave together once the route has none in flight.
 * If a later script got through meanwhile, the parked ones fail, for they must not run after it.
 *
 * ASK is never followed. A topic's keys make sense only together, so it waits for the whole move.
 */
#pragma once

#include "redis/node.h"

struct redis_router;

struct redis_directory {
    /* Who serves the slot now, or NULL with the reason. STATUS_OK says to ask again shortly. */
    struct redis_node *(*find)(void *arg, int slot, struct error *why);
    /* `node` has answered a command with this error. */
    void (*learn)(void *arg, const struct redis_node *node, const redisReply *error);
    void *arg;
};

/* Borrows `base`. */
struct redis_router *redis_router_new(struct event_base *base,
                                      const struct redis_directory *directory);

/* Takes `command`, whose callback never runs from inside this call. */
void redis_router_send(struct redis_router *router, enum redis_lane lane, int slot,
                       struct redis_command *command);

/* Fails what is parked, and what those callbacks send. Free the nodes first. */
void redis_router_free(struct redis_router *router, const struct error *why);
