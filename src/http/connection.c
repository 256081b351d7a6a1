#include "http/connection.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>
#include <sys/socket.h>
#include <utlist.h>

#include "base/check.h"
#include "base/memory.h"
#include "base/timer.h"
#include "http/http1.h"
#include "http/http2.h"
#include "http/pace.h"

#define HTTP2_PREFACE_START "PRI "

/* Reading goes on while a call waits, to notice a client that leaves, but only this far. */
#define MAX_UNREAD_INPUT (64 * KIB)

/* libevent 2.1 reads no more than this for each pass of the loop. */
#define LIBEVENT_READ_SIZE (4 * KIB)
#define MAX_DIRECT_READS 4

/* Closing a socket with unread input resets it, and the client may lose our answer. So input is
 * read and dropped until the client closes, is quiet this long, or PACE_PATIENCE has passed. */
#define LINGER_QUIET (2 * SECOND)

static size_t queued_output(const struct connection *connection)
{
    return evbuffer_get_length(bufferevent_get_output(connection->socket));
}

bool connection_has_room(const struct connection *connection)
{
    return connection->output.size + queued_output(connection) < CONNECTION_MAX_BACKLOG;
}

static bool choose_protocol(struct connection *connection, const char *data, size_t size)
{
    size_t telling = strlen(HTTP2_PREFACE_START);
    bool like_http2 = memcmp(data, HTTP2_PREFACE_START, MIN(size, telling)) == 0;
    if (like_http2 && size < telling)
        return false;
    connection->protocol = like_http2 ? &http2_protocol : &http1_protocol;
    connection->state = connection->protocol->open(connection);
    return true;
}

/* Returns how many bytes were taken. */
static size_t feed(struct connection *connection, const char *data, size_t size)
{
    if (connection->phase != CONNECTION_OPEN)
        return size;
    if (!connection_has_room(connection) ||
        (!connection->protocol && !choose_protocol(connection, data, size)))
        return 0;
    return connection->protocol->read(connection->state, data, size);
}

/* Large requests would take three system calls for each 4 KiB. This and send_directly() are
 * shortcuts past the bufferevent, which hold only for a socket without TLS. */
static void read_directly(struct connection *connection, struct evbuffer *input)
{
    char *scratch = connection->group->scratch;
    for (int i = 0; i < MAX_DIRECT_READS; i++) {
        ssize_t size = recv(bufferevent_getfd(connection->socket), scratch,
                            sizeof connection->group->scratch, 0);
        if (size <= 0)
            return; /* the bufferevent will meet the end or the error too */
        size_t taken = feed(connection, scratch, (size_t)size);
        if (taken < (size_t)size) {
            CHECK(evbuffer_prepend(input, scratch + taken, (size_t)size - taken) == 0);
            return;
        }
        if (taken < sizeof connection->group->scratch)
            return;
    }
}

static void take_input(struct connection *connection)
{
    struct evbuffer *input = bufferevent_get_input(connection->socket);
    size_t size = evbuffer_get_length(input);
    if (size > 0) {
        size_t taken = feed(connection, (const char *)evbuffer_pullup(input, -1), size);
        evbuffer_drain(input, taken);
        if (taken == size && size >= LIBEVENT_READ_SIZE && !connection->tls)
            read_directly(connection, input);
    }

    /* Not a watermark: at one, libevent 2.1.12 runs the read callback without end. */
    bool wanted = evbuffer_get_length(input) < MAX_UNREAD_INPUT;
    if (wanted != connection->reading)
        (wanted ? bufferevent_enable : bufferevent_disable)(connection->socket, EV_READ);
    connection->reading = wanted;
}

/* Saves asking the loop whether the socket is writable, which it nearly always is. */
static size_t send_directly(const struct connection *connection)
{
    if (connection->tls || queued_output(connection) > 0)
        return 0;
    ssize_t sent = send(bufferevent_getfd(connection->socket), connection->output.data,
                        connection->output.size, MSG_NOSIGNAL);
    return sent > 0 ? (size_t)sent : 0;
}

static void free_sent(UNUSED const void *data, UNUSED size_t size, void *block)
{
    free(block);
}

/* A large reply is handed over, since copying it would hold up the loop. */
static void queue_output(struct connection *connection, size_t sent)
{
    struct buffer *output = &connection->output;
    struct evbuffer *queue = bufferevent_get_output(connection->socket);
    size_t size = output->size - sent;
    if (size < MIB) {
        CHECK(evbuffer_add(queue, output->data + sent, size) == 0);
    } else {
        CHECK(evbuffer_add_reference(queue, output->data + sent, size, free_sent, output->data) ==
              0);
        *output = (struct buffer){0};
    }
}

static void send_output(struct connection *connection)
{
    struct buffer *output = &connection->output;
    if (output->size == 0)
        return;
    bool was_full = !connection_has_room(connection);
    size_t sent = send_directly(connection);
    if (sent < output->size)
        queue_output(connection, sent);
    buffer_clear(output);
    if (was_full && connection_has_room(connection))
        timer_set(connection->turn, 0); /* after other connections have had theirs */
}

static void close_protocol(struct connection *connection)
{
    if (connection->protocol)
        connection->protocol->close(connection->state);
    connection->protocol = NULL;
}

static void linger(struct connection *connection)
{
    connection->phase = CONNECTION_LINGERING;
    connection->due = clock_now() + PACE_PATIENCE;
    if (connection->tls && SSL_shutdown(connection->tls) < 0)
        ERR_clear_error();
    shutdown(bufferevent_getfd(connection->socket), SHUT_WR);
    struct evbuffer *input = bufferevent_get_input(connection->socket);
    evbuffer_drain(input, evbuffer_get_length(input));
    bufferevent_set_timeouts(connection->socket, &(struct timeval){.tv_sec = LINGER_QUIET / SECOND},
                             NULL);
    bufferevent_enable(connection->socket, EV_READ);
}

static void count_unsent(struct connection *connection)
{
    struct connection_group *group = connection->group;
    group->unsent -= connection->unsent;
    connection->unsent = connection->held_back + queued_output(connection);
    group->unsent += connection->unsent;
    if (group->unsent > GROUP_MAX_UNSENT)
        timer_soon(group->shed);
}

static void take_turn(void *arg)
{
    struct connection *connection = arg;
    connection->in_turn = true;
    take_input(connection);
    if (connection->protocol && connection->protocol->write)
        connection->protocol->write(connection->state);
    connection->in_turn = false;
    send_output(connection);
    count_unsent(connection);

    if (connection->phase == CONNECTION_FINISHING) {
        close_protocol(connection);
        if (queued_output(connection) == 0)
            linger(connection);
    }
}

static void on_ready(UNUSED struct bufferevent *socket, void *arg)
{
    take_turn(arg);
}

static void on_event(UNUSED struct bufferevent *socket, short what, void *arg)
{
    struct connection *connection = arg;
    if (what == BEV_EVENT_CONNECTED) {
        connection->due = clock_now() + PACE_PATIENCE; /* the handshake is over */
        return;
    }
    /* A client that has only stopped sending may still read the replies that are under way. But
     * libevent writes no more once TLS has ended. */
    if (!connection->tls && what == (BEV_EVENT_READING | BEV_EVENT_EOF) &&
        queued_output(connection) > 0)
        connection_finish(connection);
    else
        connection_free(connection);
}

static void note_address(struct connection *connection, int fd)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    if (getpeername(fd, (struct sockaddr *)&peer, &size) == 0)
        (void)getnameinfo((struct sockaddr *)&peer, size, connection->address,
                          sizeof connection->address, NULL, 0, NI_NUMERICHOST);
}

static struct bufferevent *open_socket(struct connection *connection, int fd)
{
    const struct connection_group *group = connection->group;
    if (!group->tls)
        return bufferevent_socket_new(group->base, fd, BEV_OPT_CLOSE_ON_FREE);
    connection->tls = SSL_new(group->tls);
    CHECK(connection->tls);
    /* Deferred, so that no turn starts from inside a write. */
    return bufferevent_openssl_socket_new(group->base, fd, connection->tls,
                                          BUFFEREVENT_SSL_ACCEPTING,
                                          BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS);
}

void connection_open(struct connection_group *group, int fd)
{
    (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));

    struct connection *connection = NEW(struct connection);
    connection->group = group;
    connection->turn = timer_new(group->base, take_turn, connection);
    connection->due = clock_now() + (group->tls ? PACE_HANDSHAKE : PACE_PATIENCE);
    note_address(connection, fd);
    connection->socket = open_socket(connection, fd);
    CHECK(connection->socket);
    bufferevent_setcb(connection->socket, on_ready, on_ready, on_event, connection);
    bufferevent_set_max_single_write(connection->socket, MIB);
    bufferevent_set_timeouts(connection->socket, NULL,
                             &(struct timeval){.tv_sec = PACE_PATIENCE / SECOND});
    bufferevent_enable(connection->socket, EV_READ);
    connection->reading = true;
    DL_APPEND(group->members, connection);
    group->count++;
}

void connection_wake(struct connection *connection)
{
    if (!connection->in_turn)
        timer_soon(connection->turn);
}

void connection_finish(struct connection *connection)
{
    if (connection->phase != CONNECTION_OPEN)
        return;
    connection->phase = CONNECTION_FINISHING;
    connection->due = NEVER;
    connection_wake(connection);
}

void connection_sweep(struct connection *connection, micros now)
{
    if (connection->protocol && connection->phase == CONNECTION_OPEN)
        connection->protocol->sweep(connection->state, now);
    else if (now >= connection->due)
        connection_free(connection);
}

void connection_drain(struct connection *connection)
{
    if (connection->phase != CONNECTION_OPEN)
        return;
    if (connection->protocol)
        connection->protocol->drain(connection->state);
    else
        connection_free(connection);
}

void connection_free(struct connection *connection)
{
    struct connection_group *group = connection->group;
    close_protocol(connection);
    DL_DELETE(group->members, connection);
    group->unsent -= connection->unsent;
    bufferevent_free(connection->socket);
    timer_free(connection->turn);
    buffer_clear(&connection->output);
    free(connection);
    if (--group->count == 0)
        group->emptied(group);
}
