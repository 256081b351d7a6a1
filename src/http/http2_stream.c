#include "http/http2_stream.h"

#include <stdio.h>
#include <string.h>

#include "base/check.h"
#include "base/memory.h"
#include "http/pace.h"

#define FRAME_HEAD_SIZE 9

/* About what a stream takes while its reply waits, beside the reply itself. */
#define ENDED_STREAM_SIZE KIB

struct fields {
    nghttp2_nv list[HTTP2_STREAM_MAX_HEADERS];
    size_t count;
};

static struct http2_stream *stream_of(const struct exchange *exchange)
{
    return CONTAINER_OF(exchange, struct http2_stream, exchange);
}

static size_t unsent(const struct http2_stream *stream)
{
    return stream->reply.size - stream->reply_sent;
}

static bool has_room(const struct exchange *exchange)
{
    return unsent(stream_of(exchange)) < HTTP2_STREAM_MAX_BACKLOG;
}

void http2_stream_pace(struct http2_stream *stream, size_t size)
{
    bool clients_turn =
        stream->reply_ended || (!stream->request_ended && !stream->exchange.may_pause);
    stream->due = clients_turn ? pace_extend(stream->due, size, clock_now()) : NEVER;
}

static void add_field(struct fields *fields, const char *name, const char *value)
{
    CHECK(fields->count < COUNT_OF(fields->list));
    fields->list[fields->count++] = (nghttp2_nv){
        (uint8_t *)name,
        (uint8_t *)value,
        strlen(name),
        strlen(value),
        NGHTTP2_NV_FLAG_NO_COPY_NAME,
    };
}

static void add_fields(struct fields *fields, const struct header *headers)
{
    for (; headers->name; headers++)
        add_field(fields, headers->name, headers->value);
}

/* Says how much the next DATA frame holds. http2_stream_send_data() then copies it, once. */
static ssize_t measure_data(nghttp2_session *session, int32_t id, UNUSED uint8_t *into, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, UNUSED void *arg)
{
    const struct http2_stream *stream = source->ptr;
    size_t size = MIN(room, unsent(stream));
    if (size == 0 && !stream->reply_ended)
        return NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (!stream->reply_ended || size < unsent(stream))
        return (ssize_t)size;

    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (stream->trailers) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        struct fields fields = {0};
        add_fields(&fields, stream->trailers);
        if (nghttp2_submit_trailer(session, id, fields.list, fields.count) != 0)
            return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    return (ssize_t)size;
}

int http2_stream_send_data(UNUSED nghttp2_session *session, UNUSED nghttp2_frame *frame,
                           const uint8_t *head, size_t size, nghttp2_data_source *source,
                           UNUSED void *arg)
{
    struct http2_stream *stream = source->ptr;
    struct connection *connection = stream->link->connection;
    buffer_add(&connection->output, head, FRAME_HEAD_SIZE);
    if (size > 0)
        buffer_add(&connection->output, stream->reply.data + stream->reply_sent, size);
    stream->reply_sent += size;
    stream->link->connection->held_back -= size;
    if (unsent(stream) == 0) {
        buffer_clear(&stream->reply);
        stream->reply_sent = 0;
    }
    return connection_has_room(connection) ? 0 : NGHTTP2_ERR_PAUSE;
}

void http2_stream_reset(struct http2_stream *stream, uint32_t code)
{
    (void)nghttp2_submit_rst_stream(stream->link->session, NGHTTP2_FLAG_NONE, stream->id, code);
    connection_wake(stream->link->connection);
}

static void submit_head(struct http2_stream *stream, const struct fields *fields, bool has_body)
{
    nghttp2_data_provider body = {.source.ptr = stream, .read_callback = measure_data};
    if (nghttp2_submit_response(stream->link->session, stream->id, fields->list, fields->count,
                                has_body ? &body : NULL) != 0)
        http2_stream_reset(stream, NGHTTP2_INTERNAL_ERROR);
    connection_wake(stream->link->connection);
}

static void resume(const struct http2_stream *stream)
{
    /* It fails, harmlessly, unless the stream had run dry. */
    (void)nghttp2_session_resume_data(stream->link->session, stream->id);
    connection_wake(stream->link->connection);
}

static void begin(struct exchange *exchange, const struct header *headers)
{
    struct fields fields = {0};
    add_field(&fields, ":status", "200");
    add_fields(&fields, headers);
    submit_head(stream_of(exchange), &fields, true);
}

static void write_piece(struct exchange *exchange, struct buffer *piece)
{
    struct http2_stream *stream = stream_of(exchange);
    struct buffer *reply = &stream->reply;
    stream->link->connection->held_back += piece->size;
    if (!reply->data) {
        *reply = *piece;
        *piece = (struct buffer){0};
    } else {
        /* Only when it frees more than it moves, which keeps the cost linear. */
        if (stream->reply_sent > unsent(stream)) {
            memmove(reply->data, reply->data + stream->reply_sent, unsent(stream));
            reply->size = unsent(stream);
            stream->reply_sent = 0;
        }
        buffer_add(reply, piece->data, piece->size);
        buffer_clear(piece);
    }
    stream->was_full |= !has_room(exchange);
    resume(stream);
}

static void end_reply(struct http2_stream *stream)
{
    stream->reply_ended = true;
    stream->link->connection->held_back += ENDED_STREAM_SIZE;
    stream->due = pace_extend(NEVER, 0, clock_now());
}

static void end(struct exchange *exchange, const struct header *trailers)
{
    size_t count = 0;
    while (trailers[count].name)
        count++;
    struct header *kept = ARENA_ARRAY(&exchange->arena, struct header, count + 1);
    for (size_t i = 0; i < count; i++)
        kept[i] =
            (struct header){trailers[i].name, arena_text(&exchange->arena, trailers[i].value)};

    struct http2_stream *stream = stream_of(exchange);
    stream->trailers = kept;
    end_reply(stream);
    resume(stream);
}

static void respond(struct exchange *exchange, int status, const struct header *headers,
                    struct buffer *body)
{
    struct http2_stream *stream = stream_of(exchange);
    char code[sizeof "-2147483648"];
    char length[sizeof "18446744073709551615"];
    (void)snprintf(code, sizeof code, "%d", status);
    (void)snprintf(length, sizeof length, "%zu", body->size);
    struct fields fields = {0};
    add_field(&fields, ":status", code);
    add_fields(&fields, headers);
    if (body->size > 0)
        add_field(&fields, "content-length", length);

    bool has_body = body->size > 0 && strcmp(exchange->verb, "HEAD") != 0;
    if (has_body)
        write_piece(exchange, body);
    buffer_clear(body);
    end_reply(stream);
    submit_head(stream, &fields, has_body);

    /* Or a stranger could keep many large heads here, by not reading their refusals. */
    arena_clear(&exchange->arena);
    exchange->verb = exchange->target = "";
    exchange->principal = exchange->malformed = NULL;
    memset(exchange->headers, 0, sizeof exchange->headers);
}

static const struct exchange_transport transport = {respond, begin, write_piece, end, has_room};

struct http2_stream *http2_stream_new(struct http2_link *link, int32_t id)
{
    struct http2_stream *stream = NEW(struct http2_stream);
    stream->exchange = (struct exchange){
        .transport = &transport, .address = link->connection->address, .verb = "", .target = ""};
    stream->link = link;
    stream->id = id;
    stream->due = pace_extend(NEVER, 0, clock_now());
    return stream;
}

/* A request may earn a reply, so a client that does not read must not be able to go on sending. */
static void grant_window(struct http2_stream *stream)
{
    if (stream->withheld == 0 || !has_room(&stream->exchange))
        return;
    (void)nghttp2_session_consume_stream(stream->link->session, stream->id, stream->withheld);
    stream->withheld = 0;
}

void http2_stream_receive(struct http2_stream *stream, const char *data, size_t size)
{
    exchange_receive(&stream->exchange, data, size);
    stream->withheld += size;
    grant_window(stream);
    if (!stream->reply_ended)
        http2_stream_pace(stream, size);
}

void http2_stream_sent(struct http2_stream *stream, const nghttp2_frame *frame)
{
    if (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) {
        /* This tells a gRPC client to stop sending. But curl would drop the reply, so after a
         * body the rest of the request is discarded, until it ends or the stream falls due. */
        if (!stream->request_ended && frame->hd.type == NGHTTP2_HEADERS)
            http2_stream_reset(stream, NGHTTP2_NO_ERROR);
        return;
    }
    grant_window(stream);
    http2_stream_pace(stream, frame->hd.length);
    if (stream->was_full && has_room(&stream->exchange)) {
        stream->was_full = false;
        exchange_drained(&stream->exchange);
    }
}

void http2_stream_free(struct http2_stream *stream)
{
    exchange_abandon(&stream->exchange);
    stream->link->connection->held_back -=
        unsent(stream) + (stream->reply_ended ? ENDED_STREAM_SIZE : 0);
    arena_clear(&stream->exchange.arena);
    buffer_clear(&stream->reply);
    free(stream);
}
