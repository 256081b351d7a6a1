#include "redis/dial.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/check.h"
#include "base/memory.h"

enum {
    CONNECT_SECONDS = 3 /* for each address */
};

/* Shared by the loop and the thread. Whichever lets go last frees it. */
struct redis_dial {
    pthread_mutex_t lock;
    int holders;
    struct redis_url address;

    int fd; /* the thread's result, or else `err` */
    struct error err;
    int thread_end; /* of a pipe: closing it tells the loop that the result is in */

    struct event *finished; /* owns the pipe's other end */
    redis_dialled_fn *done;
    void *arg;
};

static void let_go(struct redis_dial *dial)
{
    pthread_mutex_lock(&dial->lock);
    bool last = --dial->holders == 0;
    pthread_mutex_unlock(&dial->lock);
    if (!last)
        return;
    if (dial->fd >= 0)
        close(dial->fd);
    redis_url_clear(&dial->address);
    pthread_mutex_destroy(&dial->lock);
    free(dial);
}

static void set_system_error(struct error *err, int code)
{
    /* A blocking connect() reports its timeout as one of these. */
    if (code == EINPROGRESS || code == EAGAIN)
        code = ETIMEDOUT;
    error_set(err, STATUS_UNAVAILABLE, "cannot connect: %s", strerror(code));
}

static int connect_to(const struct sockaddr *address, socklen_t size, struct error *err)
{
    struct timeval limit = {.tv_sec = CONNECT_SECONDS};
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
        connect(fd, address, size) == 0 && evutil_make_socket_nonblocking(fd) == 0)
        return fd;
    set_system_error(err, errno);
    if (fd >= 0)
        close(fd);
    return -1;
}

static int connect_unix(const char *path, struct error *err)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    return connect_to((struct sockaddr *)&address, sizeof address, err);
}

static int connect_tcp(const char *host, int port, struct error *err)
{
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int code = getaddrinfo(host, service, &hints, &found);
    if (code != 0) {
        error_set(err, STATUS_UNAVAILABLE, "cannot resolve the host: %s", gai_strerror(code));
        return -1;
    }
    int fd = -1;
    for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next)
        fd = connect_to(each->ai_addr, each->ai_addrlen, err);
    freeaddrinfo(found);
    if (fd >= 0)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

static void *run_thread(void *arg)
{
    struct redis_dial *dial = arg;
    const struct redis_url *address = &dial->address;
    dial->fd = address->path ? connect_unix(address->path, &dial->err)
                             : connect_tcp(address->host, address->port, &dial->err);
    int thread_end = dial->thread_end;
    let_go(dial);
    close(thread_end);
    return NULL;
}

static void on_finished(UNUSED evutil_socket_t pipe_end, UNUSED short what, void *arg)
{
    struct redis_dial *dial = arg;
    pthread_mutex_lock(&dial->lock);
    int fd = dial->fd;
    dial->fd = -1;
    pthread_mutex_unlock(&dial->lock);
    dial->done(dial->arg, fd, fd < 0 ? &dial->err : NULL);
    redis_dial_cancel(dial);
}

/* Returns an errno. Running out of descriptors or threads fails the attempt, not the process. */
static int start_thread(struct redis_dial *dial, struct event_base *base)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    dial->thread_end = ends[1];
    dial->holders = 2;
    pthread_t thread;
    int code = pthread_create(&thread, NULL, run_thread, dial);
    if (code != 0) {
        dial->holders = 1;
        close(ends[0]);
        close(ends[1]);
        return code;
    }
    pthread_detach(thread);
    dial->finished = event_new(base, ends[0], EV_READ, on_finished, dial);
    CHECK(dial->finished && event_add(dial->finished, NULL) == 0);
    return 0;
}

struct redis_dial *redis_dial_start(struct event_base *base, const struct redis_url *url,
                                    redis_dialled_fn *done, void *arg)
{
    struct redis_dial *dial = NEW(struct redis_dial);
    *dial = (struct redis_dial){.holders = 1, .fd = -1, .done = done, .arg = arg};
    pthread_mutex_init(&dial->lock, NULL);
    dial->address.path = url->path ? memory_text(url->path) : NULL;
    dial->address.host = url->host ? memory_text(url->host) : NULL;
    dial->address.port = url->port;

    int code = start_thread(dial, base);
    if (code != 0) {
        error_set(&dial->err, STATUS_UNAVAILABLE, "cannot connect: %s", strerror(code));
        dial->finished = event_new(base, -1, 0, on_finished, dial);
        CHECK(dial->finished);
        event_active(dial->finished, EV_READ, 1);
    }
    return dial;
}

void redis_dial_cancel(struct redis_dial *dial)
{
    if (!dial)
        return;
    int pipe_end = event_get_fd(dial->finished);
    event_free(dial->finished);
    if (pipe_end >= 0)
        close(pipe_end);
    let_go(dial);
}
