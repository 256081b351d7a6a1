#include "http/server.h"

#include <unistd.h>
#include <utlist.h>

#include "base/check.h"
#include "base/heap.h"
#include "base/memory.h"
#include "base/timer.h"
#include "http/connection.h"
#include "telemetry/log.h"

#define MAX_CONNECTIONS 10000
#define SWEEP_INTERVAL (2 * SECOND)

struct server {
    struct connection_group group;
    struct timer *sweep; /* runs only while there are connections */
    size_t turned_away;  /* since the last sweep */
    struct heap_trimmer *trimmer;
    bool draining;
    server_drained_fn *drained;
    void *drained_arg;
};

static void sweep(struct server *server)
{
    if (server->turned_away > 0)
        log_warning("too many connections", LOG_NUMBER("closed", server->turned_away),
                    LOG_NUMBER("limit", MAX_CONNECTIONS));
    server->turned_away = 0;

    timer_set(server->sweep, SWEEP_INTERVAL);
    micros now = clock_now();
    struct connection *connection;
    struct connection *next;
    DL_FOREACH_SAFE(server->group.members, connection, next)
        connection_sweep(connection, now);
}

static void on_sweep(void *arg)
{
    struct server *server = arg;
    if (server->group.members) {
        sweep(server);
    } else if (server->drained) {
        server_drained_fn *drained = server->drained;
        server->drained = NULL;
        drained(server->drained_arg);
    }
}

/* Closes those who have left the most unread, which spares the clients that keep up. */
static void shed(void *arg)
{
    struct connection_group *group = arg;
    while (group->unsent > GROUP_MAX_UNSENT) {
        struct connection *worst = group->members;
        for (struct connection *each = worst; each; each = each->next)
            if (each->unsent > worst->unsent)
                worst = each;
        CHECK(worst);
        log_warning("closed a connection that does not read its replies",
                    LOG_TEXT("address", worst->address), LOG_NUMBER("bytes", worst->unsent));
        connection_free(worst);
    }
}

static void on_emptied(struct connection_group *group)
{
    const struct server *server = CONTAINER_OF(group, struct server, group);
    if (server->draining)
        timer_soon(server->sweep);
}

struct server *server_new(struct event_base *base, const struct router_options *options)
{
    struct server *server = NEW(struct server);
    server->group.base = base;
    server->group.router = router_new(base, options);
    server->group.emptied = on_emptied;
    server->group.shed = timer_new(base, shed, &server->group);
    server->sweep = timer_new(base, on_sweep, server);
    server->trimmer = heap_trimmer_new(base);
    return server;
}

void server_set_tls(struct server *server, SSL_CTX *tls)
{
    server->group.tls = tls;
}

void server_adopt(struct server *server, int fd)
{
    if (server->draining) {
        close(fd);
    } else if (server->group.count >= MAX_CONNECTIONS) {
        server->turned_away++;
        close(fd);
    } else {
        connection_open(&server->group, fd);
        timer_set_sooner(server->sweep, SWEEP_INTERVAL);
    }
}

void server_drain(struct server *server, server_drained_fn *done, void *arg)
{
    server->draining = true;
    server->drained = done;
    server->drained_arg = arg;
    router_drain(server->group.router);
    timer_soon(server->sweep);

    struct connection *connection;
    struct connection *next;
    DL_FOREACH_SAFE(server->group.members, connection, next)
        connection_drain(connection);
}

void server_free(struct server *server)
{
    if (!server)
        return;
    while (server->group.members)
        connection_free(server->group.members);
    router_free(server->group.router);
    timer_free(server->group.shed);
    timer_free(server->sweep);
    heap_trimmer_free(server->trimmer);
    free(server);
}
