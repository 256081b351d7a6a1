#include "redis/router.h"

#include <uthash.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/timer.h"

/* The pause grows by a step with each resend. All of them add up to ten seconds. */
#define PAUSE_STEP (2 * MILLISECOND)
#define MAX_RESENDS 100
#define MAX_RELOADS 3

#define CONNECTING_PAUSE (5 * MILLISECOND)

struct redis_route {
    struct redis_router *router;
    int key, slot;
    enum redis_lane lane;

    int in_flight;
    const struct redis_node *node; /* where they are */
    struct redis_command *parked;  /* in the order first sent */
    struct timer *resume;          /* from when one is first parked */
    UT_hash_handle hh;
};

struct redis_router {
    struct event_base *base;
    struct redis_directory directory;
    struct redis_route *routes;
    uint64_t sequence;
};

static bool take_back(struct redis_command *command, const redisReply *reply);

static void dispatch(struct redis_route *route, struct redis_node *node,
                     struct redis_command *command)
{
    route->in_flight++;
    route->node = node;
    command->take_back = take_back;
    redis_node_send(node, route->lane, command);
}

static struct redis_node *find_node(const struct redis_route *route, struct error *why)
{
    const struct redis_directory *directory = &route->router->directory;
    return directory->find(directory->arg, route->slot, why);
}

static void fail_parked_before(struct redis_route *route, uint64_t sequence,
                               const struct error *why)
{
    for (struct redis_command *first; (first = route->parked) && first->sequence < sequence;) {
        DL_DELETE(route->parked, first);
        redis_command_finish(first, NULL, why);
    }
}

static void resume(void *arg)
{
    struct redis_route *route = arg;
    if (route->in_flight > 0)
        return;
    struct error why;
    struct redis_node *node = find_node(route, &why);
    if (node ? redis_node_state(node) == REDIS_NODE_STARTING : why.status == STATUS_OK) {
        timer_set(route->resume, CONNECTING_PAUSE);
    } else if (node && redis_node_accepts(node, route->lane, &why)) {
        for (struct redis_command *first; (first = route->parked);) {
            DL_DELETE(route->parked, first);
            dispatch(route, node, first);
        }
    } else {
        fail_parked_before(route, route->router->sequence + 1, &why);
    }
}

/* Next turn at the soonest, or a callback that tries again would keep the loop to itself. */
static void plan_resuming(struct redis_route *route)
{
    if (!route->parked || route->in_flight > 0)
        return;
    if (!route->resume)
        route->resume = timer_new(route->router->base, resume, route);
    timer_set_sooner(route->resume, route->parked->resends * PAUSE_STEP);
}

static int by_sequence(const struct redis_command *left, const struct redis_command *right)
{
    return left->sequence < right->sequence ? -1 : 1;
}

static bool deserves_resend(struct redis_command *command, const redisReply *reply)
{
    if (redis_reply_is_error(reply, "NOSCRIPT "))
        return command->reloads++ < MAX_RELOADS;
    return (redis_reply_is_error(reply, "MOVED ") || redis_reply_is_error(reply, "ASK ") ||
            redis_reply_is_error(reply, "TRYAGAIN ")) &&
           command->resends++ < MAX_RESENDS;
}

static bool take_back(struct redis_command *command, const redisReply *reply)
{
    static const struct error overtaken = {
        STATUS_UNAVAILABLE, "Redis turned the command back, and then ran a later one"};
    struct redis_route *route = command->route;
    const struct redis_directory *directory = &route->router->directory;
    command->take_back = NULL;
    route->in_flight--;

    bool is_error = reply && reply->type == REDIS_REPLY_ERROR;
    if (is_error)
        directory->learn(directory->arg, route->node, reply);
    bool is_kept = is_error && command->may_be_resent && deserves_resend(command, reply);
    if (is_kept)
        DL_INSERT_INORDER(route->parked, command, by_sequence);
    else if (command->is_script)
        fail_parked_before(route, command->sequence, &overtaken);
    plan_resuming(route);
    return is_kept;
}

static struct redis_route *route_of(struct redis_router *router, enum redis_lane lane, int slot)
{
    int key = slot * REDIS_LANE_COUNT + (int)lane;
    struct redis_route *route;
    HASH_FIND_INT(router->routes, &key, route);
    if (!route) {
        route = NEW(struct redis_route);
        *route = (struct redis_route){.router = router, .key = key, .slot = slot, .lane = lane};
        HASH_ADD_INT(router->routes, key, route);
    }
    return route;
}

void redis_router_send(struct redis_router *router, enum redis_lane lane, int slot,
                       struct redis_command *command)
{
    struct redis_route *route = command->route = route_of(router, lane, slot);
    command->sequence = ++router->sequence;
    struct error why;
    struct redis_node *node = route->parked ? NULL : find_node(route, &why);
    if (node && (route->in_flight == 0 || node == route->node) &&
        redis_node_accepts(node, lane, &why)) {
        dispatch(route, node, command);
    } else {
        DL_APPEND(route->parked, command);
        plan_resuming(route);
    }
}

struct redis_router *redis_router_new(struct event_base *base,
                                      const struct redis_directory *directory)
{
    struct redis_router *router = NEW(struct redis_router);
    *router = (struct redis_router){.base = base, .directory = *directory};
    return router;
}

void redis_router_free(struct redis_router *router, const struct error *why)
{
    struct redis_route *route, *next;
    for (uint64_t failed_to = 0; failed_to != router->sequence;) {
        failed_to = router->sequence;
        for (route = router->routes; route; route = route->hh.next)
            fail_parked_before(route, UINT64_MAX, why);
    }
    route = router->routes;
    HASH_CLEAR(hh, router->routes);
    for (; route; route = next) {
        next = route->hh.next;
        timer_free(route->resume);
        free(route);
    }
    free(router);
}
