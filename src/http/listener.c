#include "http/listener.h"

#include <errno.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>

#include "base/check.h"
#include "base/memory.h"
#include "base/timer.h"
#include "telemetry/log.h"

#define PAUSE_AFTER_FAILURE (100 * MILLISECOND)

struct listener {
    struct evconnlistener *socket;
    struct timer *resume;
    listener_accepted_fn *accepted;
    void *arg;
    bool failing;
};

static void on_accept(UNUSED struct evconnlistener *socket, evutil_socket_t fd,
                      UNUSED struct sockaddr *peer, UNUSED int peer_size, void *arg)
{
    struct listener *listener = arg;
    listener->failing = false;
    listener->accepted(listener->arg, fd);
}

void listener_pause(struct listener *listener, micros duration)
{
    evconnlistener_disable(listener->socket);
    timer_set(listener->resume, duration);
}

/* Out of descriptors, the socket stays readable: trying again at once would spin. */
static void on_failure(UNUSED struct evconnlistener *socket, void *arg)
{
    struct listener *listener = arg;
    if (!listener->failing)
        log_warning("cannot accept connections", LOG_TEXT("error", strerror(errno)));
    listener->failing = true;
    listener_pause(listener, PAUSE_AFTER_FAILURE);
}

static void on_resume(void *arg)
{
    const struct listener *listener = arg;
    evconnlistener_enable(listener->socket);
}

static socklen_t address_size(const struct sockaddr_storage *address)
{
    return address->ss_family == AF_INET6 ? sizeof(struct sockaddr_in6)
                                          : sizeof(struct sockaddr_in);
}

static uint16_t address_port(const struct sockaddr_storage *address)
{
    return ntohs(address->ss_family == AF_INET6 ? ((const struct sockaddr_in6 *)address)->sin6_port
                                                : ((const struct sockaddr_in *)address)->sin_port);
}

static void explain(const struct sockaddr_storage *address, int cause, struct error *err)
{
    char host[NI_MAXHOST] = "";
    (void)getnameinfo((const struct sockaddr *)address, address_size(address), host, sizeof host,
                      NULL, 0, NI_NUMERICHOST);
    error_set(err, STATUS_UNAVAILABLE, "cannot listen on %s port %d: %s", host,
              address_port(address), strerror(cause));
}

struct listener *listener_new(struct event_base *base, const struct sockaddr_storage *address,
                              listener_accepted_fn *accepted, void *arg, struct error *err)
{
    struct listener *listener = NEW(struct listener);
    listener->socket = evconnlistener_new_bind(
        base, on_accept, listener,
        LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, SOMAXCONN,
        (const struct sockaddr *)address, (int)address_size(address));
    if (!listener->socket) {
        explain(address, errno, err);
        free(listener);
        return NULL;
    }
    evconnlistener_set_error_cb(listener->socket, on_failure);
    listener->resume = timer_new(base, on_resume, listener);
    listener->accepted = accepted;
    listener->arg = arg;
    return listener;
}

uint16_t listener_port(const struct listener *listener)
{
    struct sockaddr_storage address;
    memset(&address, 0, sizeof address);
    socklen_t size = sizeof address;
    int fd = evconnlistener_get_fd(listener->socket);
    CHECK(getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    return address_port(&address);
}

void listener_free(struct listener *listener)
{
    if (!listener)
        return;
    evconnlistener_free(listener->socket);
    timer_free(listener->resume);
    free(listener);
}
