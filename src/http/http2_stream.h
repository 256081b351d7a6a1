/* http2_stream.h - one stream of an HTTP/2 session: its exchange, and the sending of its reply. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "api/exchange.h"
#include "http/connection.h"

/* With this much of its reply unsent, a stream has no room and its client gets no window. */
#define HTTP2_STREAM_MAX_BACKLOG (256 * KIB)

#define HTTP2_STREAM_MAX_HEADERS 8

/* What the streams of a session share. */
struct http2_link {
    nghttp2_session *session;
    struct connection *connection;
};

struct http2_stream {
    struct exchange exchange;
    struct http2_link *link;
    struct http2_stream *prev, *next;
    int32_t id;
    micros due; /* when the client's turn runs out, or NEVER while it is not its turn */

    struct buffer reply;
    size_t reply_sent;
    const struct header *trailers;
    size_t withheld; /* request bytes taken, whose window is not yet given back */
    bool opened, request_ended, reply_ended, was_full;
};

struct http2_stream *http2_stream_new(struct http2_link *link, int32_t id);

/* Passes on a piece of the request's body. */
void http2_stream_receive(struct http2_stream *stream, const char *data, size_t size);

/* Notes that the client has sent or read `size` bytes, or that its turn may have changed. */
void http2_stream_pace(struct http2_stream *stream, size_t size);

/* nghttp2's send_data_callback. */
int http2_stream_send_data(nghttp2_session *session, nghttp2_frame *frame, const uint8_t *head,
                           size_t size, nghttp2_data_source *source, void *arg);

/* Call it after each DATA or HEADERS frame of the stream has been sent. */
void http2_stream_sent(struct http2_stream *stream, const nghttp2_frame *frame);

void http2_stream_reset(struct http2_stream *stream, uint32_t code);

/* Abandons the exchange. */
void http2_stream_free(struct http2_stream *stream);
