#include "http/http2.h"

#include <string.h>
#include <utlist.h>

#include "api/router.h"
#include "base/check.h"
#include "base/memory.h"
#include "http/http2_stream.h"
#include "http/pace.h"

#define MAX_STREAMS 1000

/* With this much of its replies unread, a connection's new streams are refused. */
#define MAX_UNSENT (64 * MIB)

/* Input is handled as it arrives, so large windows cost no memory. */
#define STREAM_WINDOW (1 * MIB)
#define CONNECTION_WINDOW (16 * MIB)
#define MAX_FRAME_SIZE (256 * KIB)

struct http2 {
    struct http2_link link;
    struct http2_stream *streams;
    micros idle_due; /* counts only while there are no streams */
    bool broken;
};

static struct http2_stream *find_stream(nghttp2_session *session, int32_t id)
{
    return nghttp2_session_get_stream_user_data(session, id);
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *arg)
{
    struct http2 *http = arg;
    int32_t id = frame->hd.stream_id;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    if (http->link.connection->held_back >= MAX_UNSENT)
        return nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, id, NGHTTP2_REFUSED_STREAM);
    struct http2_stream *stream = http2_stream_new(&http->link, id);
    DL_APPEND(http->streams, stream);
    return nghttp2_session_set_stream_user_data(session, id, stream);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *raw_name,
                     size_t name_size, const uint8_t *raw_value, size_t value_size,
                     UNUSED uint8_t flags, UNUSED void *arg)
{
    struct http2_stream *stream = find_stream(session, frame->hd.stream_id);
    if (!stream || stream->opened)
        return 0;
    struct exchange *exchange = &stream->exchange;
    if (!exchange_count_head(exchange, name_size + value_size + EXCHANGE_HEADER_OVERHEAD))
        return 0;

    const char *name = (const char *)raw_name;
    const char *value = (const char *)raw_value;
    if (*name != ':')
        exchange_add_header(exchange, name, name_size, value, value_size);
    else if (strcmp(name, ":authority") == 0)
        exchange_add_header(exchange, "host", strlen("host"), value, value_size);
    else if (strcmp(name, ":method") == 0)
        exchange->verb = arena_copy(&exchange->arena, value, value_size);
    else if (strcmp(name, ":path") == 0)
        exchange->target = arena_copy(&exchange->arena, value, value_size);
    return 0;
}

static int on_data(nghttp2_session *session, UNUSED uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, UNUSED void *arg)
{
    struct http2_stream *stream = find_stream(session, id);
    if (stream)
        http2_stream_receive(stream, (const char *)data, size);
    return nghttp2_session_consume_connection(session, size);
}

static struct http2_stream *stream_of_content(nghttp2_session *session, const nghttp2_frame *frame)
{
    bool is_content = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    return is_content ? find_stream(session, frame->hd.stream_id) : NULL;
}

static int on_frame_received(nghttp2_session *session, const nghttp2_frame *frame, void *arg)
{
    const struct http2 *http = arg;
    struct http2_stream *stream = stream_of_content(session, frame);
    if (!stream)
        return 0;
    if (!stream->opened) {
        stream->opened = true;
        router_open(http->link.connection->group->router, &stream->exchange);
    }
    if (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) {
        stream->request_ended = true;
        http2_stream_pace(stream, 0);
        exchange_end_request(&stream->exchange);
    }
    return 0;
}

static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, UNUSED void *arg)
{
    struct http2_stream *stream = stream_of_content(session, frame);
    if (stream)
        http2_stream_sent(stream, frame);
    return 0;
}

static void remove_stream(struct http2 *http, struct http2_stream *stream)
{
    DL_DELETE(http->streams, stream);
    http2_stream_free(stream);
    if (!http->streams)
        http->idle_due = clock_now() + PACE_IDLE;
}

static int on_stream_closed(nghttp2_session *session, int32_t id, UNUSED uint32_t code, void *arg)
{
    struct http2_stream *stream = find_stream(session, id);
    if (stream)
        remove_stream(arg, stream);
    return 0;
}

static nghttp2_session *new_session(struct http2 *http)
{
    nghttp2_session_callbacks *callbacks;
    CHECK(nghttp2_session_callbacks_new(&callbacks) == 0);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame_received);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    nghttp2_session_callbacks_set_send_data_callback(callbacks, http2_stream_send_data);

    nghttp2_option *options;
    CHECK(nghttp2_option_new(&options) == 0);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);

    nghttp2_session *session;
    CHECK(nghttp2_session_server_new2(&session, callbacks, http, options) == 0);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return session;
}

static void *open_http2(struct connection *connection)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_STREAMS},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW},
        {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, MAX_FRAME_SIZE},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, EXCHANGE_MAX_HEAD_SIZE},
    };
    struct http2 *http = NEW(struct http2);
    nghttp2_session *session = new_session(http);
    http->link = (struct http2_link){.session = session, .connection = connection};
    http->idle_due = clock_now() + PACE_IDLE;
    CHECK(nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings)) == 0);
    CHECK(nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, CONNECTION_WINDOW) ==
          0);
    return http;
}

static size_t read_frames(void *state, const char *data, size_t size)
{
    struct http2 *http = state;
    /* nghttp2 answers most faults with frames of its own. After the rest it cannot go on. */
    if (nghttp2_session_mem_recv(http->link.session, (const uint8_t *)data, size) < 0) {
        http->broken = true;
        connection_finish(http->link.connection);
    }
    return size;
}

static void write_frames(void *state)
{
    const struct http2 *http = state;
    nghttp2_session *session = http->link.session;
    struct connection *connection = http->link.connection;
    if (http->broken)
        return;
    ssize_t size = 0;
    const uint8_t *data;
    while (connection_has_room(connection) && (size = nghttp2_session_mem_send(session, &data)) > 0)
        buffer_add(&connection->output, data, (size_t)size);
    if (size < 0 || (!nghttp2_session_want_read(session) && !nghttp2_session_want_write(session)))
        connection_finish(connection);
}

/* Streams that the client starts after this are refused, and it knows that it may retry them. */
static void go_away(void *state)
{
    const struct http2 *http = state;
    nghttp2_session *session = http->link.session;
    (void)nghttp2_submit_goaway(session, NGHTTP2_FLAG_NONE,
                                nghttp2_session_get_last_proc_stream_id(session), NGHTTP2_NO_ERROR,
                                NULL, 0);
    connection_wake(http->link.connection);
}

static void sweep(void *state, micros now)
{
    struct http2 *http = state;
    if (!http->streams && now >= http->idle_due)
        go_away(http);

    struct http2_stream *stream;
    DL_FOREACH(http->streams, stream) {
        if (now < stream->due)
            continue;
        if (!stream->opened) /* no other frame may come before the rest of its headers */
            connection_finish(http->link.connection);
        else if (stream->reply_ended)
            http2_stream_reset(stream, stream->reply.data ? NGHTTP2_CANCEL : NGHTTP2_NO_ERROR);
        else
            exchange_break(&stream->exchange, &pace_too_slow);
    }
}

static void close_http2(void *state)
{
    struct http2 *http = state;
    /* The session goes last: a cancelled handler may still answer another of its streams. */
    while (http->streams)
        remove_stream(http, http->streams);
    nghttp2_session_del(http->link.session);
    free(http);
}

const struct protocol http2_protocol = {
    .open = open_http2,
    .read = read_frames,
    .write = write_frames,
    .sweep = sweep,
    .drain = go_away,
    .close = close_http2,
};
