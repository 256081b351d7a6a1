#include "redis/stream.h"

#include <errno.h>
#include <event2/event.h>
#include <linux/sockios.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/check.h"
#include "base/memory.h"

struct redis_stream {
    int fd;
    SSL *tls;
    int64_t plain_written;
    struct event *readable, *writable;
    redis_stream_ready_fn *ready;
    void *arg;
};

static void on_event(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct redis_stream *stream = arg;
    stream->ready(stream->arg);
}

/* The first write performs the handshake. */
static SSL *tls_new(const struct redis_target *target, int fd)
{
    SSL *tls = SSL_new(target->tls);
    CHECK(tls && SSL_set_fd(tls, fd));
    const char *host = target->url.host;
    if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host))
        CHECK(SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host));
    SSL_set_connect_state(tls);
    return tls;
}

struct redis_stream *redis_stream_new(struct event_base *base, const struct redis_target *target,
                                      int fd, redis_stream_ready_fn *ready, void *arg)
{
    struct redis_stream *stream = NEW(struct redis_stream);
    *stream = (struct redis_stream){
        .fd = fd,
        .tls = target->tls ? tls_new(target, fd) : NULL,
        .readable = event_new(base, fd, EV_READ | EV_PERSIST, on_event, stream),
        .writable = event_new(base, fd, EV_WRITE, on_event, stream),
        .ready = ready,
        .arg = arg,
    };
    CHECK(stream->readable && stream->writable && event_add(stream->readable, NULL) == 0);
    return stream;
}

void redis_stream_free(struct redis_stream *stream)
{
    if (!stream)
        return;
    event_free(stream->readable);
    event_free(stream->writable);
    SSL_free(stream->tls);
    close(stream->fd);
    free(stream);
}

/* `code` is an errno, or 0 for the end of the stream. */
static ssize_t report_lost(int code, struct error *err)
{
    error_set(err, STATUS_UNAVAILABLE, "connection lost: %s",
              code ? strerror(code) : "closed by the server");
    return -1;
}

static ssize_t await_writable(struct redis_stream *stream)
{
    CHECK(event_add(stream->writable, NULL) == 0);
    return 0;
}

/* What a read or write returns when OpenSSL moved nothing. */
static ssize_t tls_outcome(struct redis_stream *stream, struct error *err)
{
    int code = errno;
    switch (SSL_get_error(stream->tls, 0)) {
    case SSL_ERROR_WANT_READ:
        return 0;
    case SSL_ERROR_WANT_WRITE:
        return await_writable(stream);
    case SSL_ERROR_ZERO_RETURN:
        return report_lost(0, err);
    case SSL_ERROR_SYSCALL:
        return report_lost(code, err);
    default:
        break;
    }
    long verdict = SSL_get_verify_result(stream->tls);
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    if (verdict != X509_V_OK)
        error_set(err, STATUS_FAILED_PRECONDITION,
                  "its certificate was refused (%s): the URL's host must be named in it, and its "
                  "authority be the system's or in redis.ca_file",
                  X509_verify_cert_error_string(verdict));
    else if (ERR_GET_REASON(ERR_peek_error()) == SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED)
        error_set(err, STATUS_FAILED_PRECONDITION,
                  "it asks for a client certificate: set `tls-auth-clients no` and use a password");
    else
        error_set(err, STATUS_UNAVAILABLE, "TLS failed: %s", reason ? reason : "unknown error");
    ERR_clear_error();
    return -1;
}

static ssize_t tls_read(struct redis_stream *stream, char *into, size_t room, struct error *err)
{
    ERR_clear_error();
    size_t total = 0, size;
    while (SSL_read_ex(stream->tls, into + total, room - total, &size)) {
        total += size;
        if (!SSL_has_pending(stream->tls))
            return (ssize_t)total;
        if (total == room)
            break;
    }
    ssize_t outcome = total == room ? 1 : tls_outcome(stream, err);
    if (total == 0)
        return outcome;
    /* The socket will not announce bytes, or a failure, that OpenSSL has already taken from it. */
    if (outcome != 0)
        event_active(stream->readable, EV_READ, 1);
    return (ssize_t)total;
}

ssize_t redis_stream_read(struct redis_stream *stream, char *into, size_t room, struct error *err)
{
    if (stream->tls)
        return tls_read(stream, into, room, err);
    ssize_t size = recv(stream->fd, into, room, 0);
    if (size > 0)
        return size;
    return size < 0 && errno == EAGAIN ? 0 : report_lost(size < 0 ? errno : 0, err);
}

/* Writes one record. Small parts are gathered, since each record costs a system call. */
static ssize_t tls_write(struct redis_stream *stream, const struct iovec *parts, size_t count,
                         struct error *err)
{
    char record[SSL3_RT_MAX_PLAIN_LENGTH];
    const void *data = parts[0].iov_base;
    size_t size = sizeof record, written;
    if (parts[0].iov_len < sizeof record) {
        data = record;
        size = 0;
        for (size_t i = 0; i < count && size < sizeof record; i++) {
            size_t taken = MIN(parts[i].iov_len, sizeof record - size);
            memcpy(record + size, parts[i].iov_base, taken);
            size += taken;
        }
    }
    ERR_clear_error();
    return SSL_write_ex(stream->tls, data, size, &written) ? (ssize_t)written
                                                           : tls_outcome(stream, err);
}

ssize_t redis_stream_write(struct redis_stream *stream, struct iovec *parts, size_t count,
                           struct error *err)
{
    if (stream->tls)
        return tls_write(stream, parts, count, err);
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    ssize_t size = sendmsg(stream->fd, &message, MSG_NOSIGNAL);
    if (size < 0)
        return errno == EAGAIN ? await_writable(stream) : report_lost(errno, err);
    stream->plain_written += size;
    return size;
}

int64_t redis_stream_written(const struct redis_stream *stream)
{
    return stream->tls ? (int64_t)BIO_number_written(SSL_get_wbio(stream->tls))
                       : stream->plain_written;
}

int64_t redis_stream_delivered(const struct redis_stream *stream)
{
    int queued = 0;
    ioctl(stream->fd, SIOCOUTQ, &queued);
    return redis_stream_written(stream) - queued;
}
