#include "push/transport/link.h"

#include <errno.h>
#include <event2/event.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>

#include "push/transport/failure.h"
#include "push/transport/handshake.h"

/* Returns how much it took, or -1. */
static ssize_t send_bytes(struct link *link, const char *data, size_t size)
{
    ssize_t sent = dial_send(&link->dial, data, size, link->is_write_partial);
    if (sent >= 0)
        link->written += (size_t)sent;
    else if (errno == EAGAIN)
        event_add(link->writable, NULL);
    else
        link->has_write_failed = true;
    return sent;
}

static size_t receive_bytes(struct link *link, char *data, size_t room)
{
    ssize_t size = dial_receive(&link->dial, data, room);
    if (size >= 0)
        link->last_input = size > 0 ? LINK_DATA : LINK_CLOSED;
    else
        link->last_input = errno == EAGAIN ? LINK_NOTHING : LINK_FAILED;
    return (size_t)MAX(size, 0);
}

/* To OpenSSL a failed write is only put off, so that it goes on reading. */
static int on_tls_write(BIO *bio, const char *data, int size)
{
    BIO_clear_retry_flags(bio);
    ssize_t sent = send_bytes(BIO_get_data(bio), data, (size_t)size);
    if (sent < 0)
        BIO_set_retry_write(bio);
    return (int)sent;
}

/* It is never told of the end either. Many servers close without a word, and HTTP's own framing
 * shows a reply that was cut. */
static int on_tls_read(BIO *bio, char *data, int room)
{
    BIO_clear_retry_flags(bio);
    size_t size = receive_bytes(BIO_get_data(bio), data, (size_t)room);
    if (size > 0)
        return (int)size;
    BIO_set_retry_read(bio);
    return -1;
}

static long on_tls_control(UNUSED BIO *bio, int command, UNUSED long number, UNUSED void *pointer)
{
    return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *tls_transport;

static void make_tls_transport(void)
{
    tls_transport = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "link");
    CHECK(tls_transport && BIO_meth_set_write(tls_transport, on_tls_write) &&
          BIO_meth_set_read(tls_transport, on_tls_read) &&
          BIO_meth_set_ctrl(tls_transport, on_tls_control));
}

static void start_tls(struct link *link)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_tls_transport);
    BIO *bio = BIO_new(tls_transport);
    CHECK(bio);
    BIO_set_data(bio, link);
    link->tls = handshake_new(link->dial.destination);
    link->is_resuming = SSL_get_session(link->tls) != NULL;
    SSL_set_bio(link->tls, bio, bio);
    link->state = LINK_SHAKING_HANDS;
}

/* What became of a call to OpenSSL that did not succeed, with `last_input` as LINK_FAILED before
 * it. Unless it stopped at the socket, TLS itself has failed. */
static enum link_input tls_trouble(const struct link *link)
{
    if (SSL_get_shutdown(link->tls) & SSL_RECEIVED_SHUTDOWN)
        return ERR_peek_error() ? LINK_FAILED : LINK_CLOSED;
    if (SSL_want_write(link->tls))
        return link->has_write_failed ? LINK_FAILED : LINK_NOTHING;
    return link->last_input == LINK_DATA ? LINK_FAILED : link->last_input;
}

static bool may_hold_input(const struct link *link)
{
    return dial_may_hold_input(&link->dial) || (link->tls && SSL_has_pending(link->tls));
}

static void fail(struct link *link, struct outcome failure)
{
    link_hang_up(link);
    dial_reject(&link->dial);
    link->callbacks->on_connected(link, &failure);
}

static void come_up(struct link *link, bool is_http2)
{
    if (link->offered == HTTP_2 && !is_http2) {
        fail(link, outcome_failure(OUTCOME_NO_HTTP2, NULL));
        return;
    }
    link->state = LINK_UP;
    link->is_http2 = is_http2;
    link->holds_input = may_hold_input(link);
    link->callbacks->on_connected(link, NULL);
}

/* Some servers issue sessions, and then fail every handshake that offers one. */
static void fail_handshake(struct link *link)
{
    struct outcome failure = handshake_failure(link->tls, link->offered);
    if (link->is_resuming && failure.kind == OUTCOME_TLS_FAILED) {
        handshake_suspend_resumption(link->dial.destination);
        link_hang_up(link);
        link_connect(link, link->dial.deadline);
    } else {
        fail(link, failure);
    }
}

static void shake_hands(struct link *link)
{
    ERR_clear_error();
    link->last_input = LINK_FAILED;
    if (SSL_connect(link->tls) == 1)
        come_up(link, link->offered != HTTP_1_1 && handshake_chose_http2(link->tls));
    else if (tls_trouble(link) != LINK_NOTHING)
        fail_handshake(link);
}

static void on_socket_ready(UNUSED evutil_socket_t socket, short events, void *arg)
{
    struct link *link = arg;
    if (link->state == LINK_SHAKING_HANDS)
        shake_hands(link);
    else
        link->callbacks->on_ready(link, events & EV_READ);
}

static void on_dialled(struct dial *dial, const struct outcome *failure)
{
    struct link *link = CONTAINER_OF(dial, struct link, dial);
    if (failure) {
        link->state = LINK_DOWN;
        link->callbacks->on_connected(link, failure);
        return;
    }
    const struct destination *destination = dial->destination;
    link->readable =
        event_new(destination->base, dial->socket, EV_READ | EV_PERSIST, on_socket_ready, link);
    link->writable = event_new(destination->base, dial->socket, EV_WRITE, on_socket_ready, link);
    CHECK(link->readable && link->writable);
    event_add(link->readable, NULL); /* if the kernel refuses, the deadline ends the POST */
    link->has_write_failed = false;
    link->offered = destination->version;
    if (destination->tls_name) {
        start_tls(link);
        shake_hands(link);
    } else {
        come_up(link, link->offered == HTTP_2);
    }
}

void link_init(struct link *link, struct destination *destination,
               const struct link_callbacks *callbacks)
{
    *link = (struct link){.callbacks = callbacks};
    dial_init(&link->dial, destination, on_dialled);
}

void link_destroy(struct link *link)
{
    if (link->readable)
        link_hang_up(link);
    dial_destroy(&link->dial);
}

void link_connect(struct link *link, micros deadline)
{
    link->state = LINK_DIALLING;
    dial_start(&link->dial, deadline);
}

void link_time_out(struct link *link)
{
    if (link->state == LINK_DIALLING)
        dial_time_out(&link->dial);
    else
        fail(link, failure_too_slow());
}

void link_hang_up(struct link *link)
{
    if (link->tls && link->state == LINK_UP)
        SSL_shutdown(link->tls);
    SSL_free(link->tls);
    ERR_clear_error();
    event_free(link->readable);
    event_free(link->writable);
    link->tls = NULL;
    link->readable = link->writable = NULL;
    link->holds_input = false;
    link->state = LINK_DOWN;
    dial_hang_up(&link->dial);
}

enum link_input link_read(struct link *link, char data[static LINK_RECORD_SIZE], size_t *size)
{
    enum link_input input = LINK_DATA;
    if (!link->tls) {
        *size = receive_bytes(link, data, LINK_RECORD_SIZE);
        input = link->last_input;
    } else {
        link->last_input = LINK_FAILED;
        if (!SSL_read_ex(link->tls, data, LINK_RECORD_SIZE, size))
            input = tls_trouble(link);
    }
    link->holds_input = input == LINK_DATA && may_hold_input(link);
    return input;
}

size_t link_write(struct link *link, const char *data, size_t size)
{
    size_t written = 0;
    while (written < size) {
        size_t piece = link->tls ? MIN(size - written, LINK_RECORD_SIZE) : size - written;
        link->is_write_partial = written + piece < size;
        ssize_t sent = link->tls ? SSL_write(link->tls, data + written, (int)piece)
                                 : send_bytes(link, data + written, piece);
        if (sent <= 0)
            break;
        written += (size_t)sent;
    }
    link->is_write_partial = false;
    return written;
}

bool link_closed_before(const struct link *link, uint64_t offset)
{
    return failure_preceded_request(link->dial.socket, link->written - offset);
}
