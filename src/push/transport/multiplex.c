/* A stream points to its POST only while the POST is in the cargo. */
#include "push/transport/multiplex.h"

#include <nghttp2/nghttp2.h>
#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/text.h"

#define WRITE_SIZE (64 * KIB)

/* Above what any message can make, so that it is the endpoint that judges. */
#define MOST_HEAD_SIZE MIB

/* An endpoint that ignores a ping may only be busy, so what it has keeps its deadline. */
#define PING_AFTER (2 * SECOND)
#define DRAIN_AFTER_PING (3 * SECOND)

struct multiplex {
    struct carrier carrier;
    nghttp2_session *session;
    struct buffer fields, length; /* while a POST is begun: its nghttp2_nv, and text for one */
    struct buffer output;
    size_t output_written;
    int32_t last_accepted;  /* as a GOAWAY has told, */
    uint32_t goaway_error;  /* and why */
    bool has_early_acks;    /* whose streams have closed, with their ends still in `output` */
    micros awaited, pinged; /* when a POST began, or a ping went, with nothing heard since */
};

static struct multiplex *multiplex_of(struct carrier *carrier)
{
    return CONTAINER_OF(carrier, struct multiplex, carrier);
}

static struct post *post_of(nghttp2_session *session, int32_t stream)
{
    return nghttp2_session_get_stream_user_data(session, stream);
}

static void drain(struct multiplex *multiplex)
{
    multiplex->carrier.state = MAX(multiplex->carrier.state, CARRIER_DRAINING);
}

static void cancel(struct carrier *carrier, struct post *post)
{
    nghttp2_session *session = multiplex_of(carrier)->session;
    if (nghttp2_session_set_stream_user_data(session, post->stream, NULL) == 0)
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, post->stream, NGHTTP2_CANCEL);
}

static void cut_off_if_too_long(struct multiplex *multiplex, struct post *post, size_t added)
{
    if (!reply_count(&post->reply, added))
        return;
    cancel(&multiplex->carrier, post);
    cargo_abandon(multiplex->carrier.cargo, post, OUTCOME_MALFORMED);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size,
                     UNUSED uint8_t flags, void *arg)
{
    struct post *post = post_of(session, frame->hd.stream_id);
    if (!post)
        return 0;
    reply_add_header(&post->reply, (const char *)name, (const char *)value);
    cut_off_if_too_long(arg, post, name_size + value_size);
    return 0;
}

static int on_data(nghttp2_session *session, UNUSED uint8_t flags, int32_t stream,
                   const uint8_t *data, size_t size, void *arg)
{
    struct post *post = post_of(session, stream);
    if (!post)
        return 0;
    reply_add_body(&post->reply, (const char *)data, size);
    cut_off_if_too_long(arg, post, size);
    return 0;
}

static void take_settings(struct multiplex *multiplex)
{
    struct carrier *carrier = &multiplex->carrier;
    uint32_t limit = nghttp2_session_get_remote_settings(multiplex->session,
                                                         NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    carrier->limit = (int)MIN(MAX(limit, 1), DESTINATION_MOST_POSTS_PER_LINE);
    carrier->state = MAX(carrier->state, limit > 0 ? CARRIER_OPEN : CARRIER_DRAINING);
}

/* Changes the destination to HTTP/1.1. Returns false if its version is pinned. */
static bool fall_back(struct multiplex *multiplex)
{
    struct destination *destination = multiplex->carrier.cargo->destination;
    if (destination->version == HTTP_2)
        return false;
    destination_set_version(destination, HTTP_1_1);
    drain(multiplex);
    return true;
}

static void take_goaway(struct multiplex *multiplex, const nghttp2_goaway *goaway)
{
    struct carrier *carrier = &multiplex->carrier;
    multiplex->last_accepted = goaway->last_stream_id;
    multiplex->goaway_error = goaway->error_code;
    if (goaway->last_stream_id > 0 &&
        (uint32_t)goaway->last_stream_id < nghttp2_session_get_next_stream_id(multiplex->session))
        carrier->has_served = true;
    drain(multiplex);
    if (goaway->error_code == NGHTTP2_HTTP_1_1_REQUIRED ||
        goaway->error_code == NGHTTP2_INADEQUATE_SECURITY) /* it has ciphers that HTTP/2 bans */
        fall_back(multiplex);
}

static void end_reply(struct multiplex *multiplex, struct post *post)
{
    multiplex->carrier.has_served = true;
    if (post_is_acked_early(post)) {
        post->stage = POST_ACKED_EARLY;
    } else if (!post_is_written(post)) {
        cancel(&multiplex->carrier, post);
        cargo_conclude(multiplex->carrier.cargo, post, OUTCOME_MALFORMED, NULL);
    }
}

static bool ends_stream(const nghttp2_frame *frame)
{
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
}

static int on_frame_read(nghttp2_session *session, const nghttp2_frame *frame, void *arg)
{
    struct post *post = ends_stream(frame) ? post_of(session, frame->hd.stream_id) : NULL;
    if (post)
        end_reply(arg, post);
    else if (frame->hd.type == NGHTTP2_SETTINGS)
        take_settings(arg);
    else if (frame->hd.type == NGHTTP2_GOAWAY)
        take_goaway(arg, &frame->goaway);
    return 0;
}

static int on_frame_written(nghttp2_session *session, const nghttp2_frame *frame, void *arg)
{
    struct carrier *carrier = &((struct multiplex *)arg)->carrier;
    struct post *post = post_of(session, frame->hd.stream_id);
    if (!post)
        return 0;
    if (frame->hd.type == NGHTTP2_HEADERS) {
        post->stage = POST_WRITING;
        post->offset = carrier->link->written;
    }
    if (frame->hd.type == NGHTTP2_RST_STREAM) { /* the library's own, over a bad reply */
        nghttp2_session_set_stream_user_data(session, post->stream, NULL);
        cargo_abandon(carrier->cargo, post, OUTCOME_MALFORMED);
    } else if (ends_stream(frame) && post->stage == POST_WRITING) {
        cargo_note_written(carrier->cargo, post);
    }
    return 0;
}

/* A server that gives up on a POST's headers may say that it never saw the POST. Unless that is an
 * attempt, the message comes back for ever. */
static bool broke_connection(const struct multiplex *multiplex, const struct post *post)
{
    return multiplex->goaway_error != NGHTTP2_NO_ERROR && post->stage >= POST_WRITING &&
           post_goes_alone(post) && multiplex->carrier.cargo->destination->version != HTTP_1_1;
}

static void take_refusal(struct multiplex *multiplex, struct post *post)
{
    struct carrier *carrier = &multiplex->carrier;
    bool is_mere_end = post->stream > multiplex->last_accepted && carrier->has_served;
    if (broke_connection(multiplex, post))
        cargo_fail(carrier->cargo, post,
                   outcome_failure(OUTCOME_RESET, nghttp2_http2_strerror(multiplex->goaway_error)));
    else
        cargo_return(carrier->cargo, post, !is_mere_end);
}

static int on_stream_closed(nghttp2_session *session, int32_t stream, uint32_t code, void *arg)
{
    struct multiplex *multiplex = arg;
    struct cargo *cargo = multiplex->carrier.cargo;
    struct post *post = post_of(session, stream);
    if (!post)
        return 0;
    if (post->stage == POST_ACKED_EARLY && post->written == post->request.body.size)
        multiplex->has_early_acks = true;
    else if (post->reply.status)
        cargo_conclude(cargo, post, OUTCOME_RESET, NULL);
    else if (code == NGHTTP2_HTTP_1_1_REQUIRED && fall_back(multiplex))
        cargo_return(cargo, post, false);
    else if (code == NGHTTP2_HTTP_1_1_REQUIRED)
        cargo_fail(cargo, post, outcome_failure(OUTCOME_NO_HTTP2, NULL));
    else if (code == NGHTTP2_REFUSED_STREAM)
        take_refusal(multiplex, post);
    else
        cargo_conclude(cargo, post, OUTCOME_RESET, nghttp2_http2_strerror(code));
    return 0;
}

static ssize_t copy_body(nghttp2_session *session, int32_t stream, uint8_t *out, size_t room,
                         uint32_t *flags, UNUSED nghttp2_data_source *source, UNUSED void *arg)
{
    struct post *post = post_of(session, stream);
    if (!post)
        return NGHTTP2_ERR_DEFERRED; /* until its reset is written */
    const struct buffer *body = &post->request.body;
    size_t size = MIN(room, body->size - post->written);
    memcpy(out, body->data + post->written, size);
    post->written += size;
    if (post->written == body->size)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)size;
}

/* Compression would let one sender's header guess at another's by size, so only what is the same in
 * every request, and no secret, may be indexed. The library puts names in lower case. */
static void add_field(void *fields, struct request_field field)
{
    nghttp2_nv pair = {(uint8_t *)field.name, (uint8_t *)field.value, field.name_size,
                       field.value_size,
                       field.is_public ? NGHTTP2_NV_FLAG_NONE : NGHTTP2_NV_FLAG_NO_INDEX};
    buffer_add(fields, &pair, sizeof pair);
}

static void begin(struct carrier *carrier, struct post *post)
{
    struct multiplex *multiplex = multiplex_of(carrier);
    const struct destination *destination = carrier->cargo->destination;
    const struct request *request = &post->request;
    struct buffer *fields = &multiplex->fields;
    fields->size = 0;
    add_field(fields, request_public_field(":method", request_method(request)));
    add_field(fields, request_public_field(":scheme", destination->tls_name ? "https" : "http"));
    add_field(fields, request_public_field(":authority", destination->host));
    struct request_field path = {.name = ":path", .name_size = strlen(":path")};
    path.value = request_target(request, destination->target, &path.value_size);
    add_field(fields, path);
    struct buffer *length = &multiplex->length;
    length->size = 0;
    text_add_decimal(length, request->body.size);
    request_list_fields(request, add_field, fields);
    add_field(fields, request_public_field("content-length", buffer_text(length)));

    nghttp2_data_provider body = {.read_callback = copy_body};
    post->stream = nghttp2_submit_request(multiplex->session, NULL, (nghttp2_nv *)fields->data,
                                          fields->size / sizeof(nghttp2_nv),
                                          request->body.size > 0 ? &body : NULL, post);
    CHECK(post->stream > 0); /* a connection is retired long before its IDs run out */
    if (multiplex->awaited == NEVER)
        multiplex->awaited = clock_now();
}

static void conclude_early_acks(struct multiplex *multiplex)
{
    struct cargo *cargo = multiplex->carrier.cargo;
    struct post *post, *next;
    DL_FOREACH_SAFE(cargo->begun, post, next)
        if (post->stage == POST_ACKED_EARLY && post->written == post->request.body.size)
            cargo_conclude(cargo, post, OUTCOME_MALFORMED, NULL);
    multiplex->has_early_acks = false;
}

/* A full socket can hold POSTs back after they have begun; they are the newest. They must go before
 * the library compresses their headers, after which the endpoint needs those to read the next. */
static void withdraw_late(struct carrier *carrier)
{
    struct cargo *cargo = carrier->cargo;
    micros now = clock_now();
    struct post *post = cargo->begun ? cargo->begun->prev : NULL;
    for (struct post *older; post && post->stage == POST_BEGUN; post = older) {
        older = post == cargo->begun ? NULL : post->prev;
        if (post_is_late(post, now)) {
            cancel(carrier, post);
            cargo_drop_late(cargo, post);
        }
    }
}

/* Gathers frames, so that many POSTs share a TLS record and a system call. */
static bool refill(struct multiplex *multiplex)
{
    if (multiplex->has_early_acks)
        conclude_early_acks(multiplex);
    withdraw_late(&multiplex->carrier);
    multiplex->output.size = multiplex->output_written = 0;
    const uint8_t *data;
    ssize_t size = 0;
    while (multiplex->output.size < WRITE_SIZE &&
           (size = nghttp2_session_mem_send(multiplex->session, &data)) > 0)
        buffer_add(&multiplex->output, data, (size_t)size);
    if (size < 0)
        multiplex->carrier.state = CARRIER_BROKEN;
    return multiplex->output.size > 0;
}

static void write_frames(struct carrier *carrier)
{
    struct multiplex *multiplex = multiplex_of(carrier);
    const struct buffer *output = &multiplex->output;
    while (multiplex->output_written < output->size || refill(multiplex)) {
        multiplex->output_written +=
            link_write(carrier->link, output->data + multiplex->output_written,
                       output->size - multiplex->output_written);
        if (multiplex->output_written < output->size)
            return;
    }
    if (!nghttp2_session_want_read(multiplex->session))
        carrier->state = CARRIER_BROKEN;
}

/* What ends TLS in front of an endpoint may choose HTTP/2 on behalf of one that lacks it. */
static bool is_http1_reply(const char *data, size_t size)
{
    return size >= strlen("HTTP/1.") && memcmp(data, "HTTP/1.", strlen("HTTP/1.")) == 0;
}

static void read_frames(struct carrier *carrier, const char *data, size_t size)
{
    struct multiplex *multiplex = multiplex_of(carrier);
    if (carrier->state == CARRIER_GREETING && is_http1_reply(data, size))
        fall_back(multiplex);
    if (nghttp2_session_mem_recv(multiplex->session, (const uint8_t *)data, size) < 0)
        carrier->state = CARRIER_BROKEN;
    multiplex->awaited = multiplex->pinged = NEVER;
}

/* A connection that has died in silence would otherwise cost every POST its whole deadline. There
 * is at most one ping for each POST, since some servers close a connection over a run of them. */
static void tick(struct carrier *carrier, micros now)
{
    struct multiplex *multiplex = multiplex_of(carrier);
    if (multiplex->pinged != NEVER) {
        if (now - multiplex->pinged >= DRAIN_AFTER_PING)
            drain(multiplex);
    } else if (multiplex->awaited != NEVER && now - multiplex->awaited >= PING_AFTER) {
        nghttp2_submit_ping(multiplex->session, NGHTTP2_FLAG_NONE, NULL);
        multiplex->pinged = now;
    }
    if (multiplex->output.size == 0)
        buffer_clear(&multiplex->output);
}

static void free_multiplex(struct carrier *carrier)
{
    struct multiplex *multiplex = multiplex_of(carrier);
    nghttp2_session_del(multiplex->session);
    buffer_clear(&multiplex->fields);
    buffer_clear(&multiplex->length);
    buffer_clear(&multiplex->output);
    free(multiplex);
}

static void open_session(struct multiplex *multiplex)
{
    nghttp2_session_callbacks *callbacks;
    nghttp2_option *options;
    CHECK(nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame_read);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_written);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    nghttp2_option_set_max_send_header_block_length(options, MOST_HEAD_SIZE);
    CHECK(nghttp2_session_client_new2(&multiplex->session, callbacks, multiplex, options) == 0);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);

    const nghttp2_settings_entry no_push = {NGHTTP2_SETTINGS_ENABLE_PUSH, 0};
    CHECK(nghttp2_submit_settings(multiplex->session, NGHTTP2_FLAG_NONE, &no_push, 1) == 0);
}

struct carrier *multiplex_new(struct link *link, struct cargo *cargo)
{
    static const struct carrier_methods methods = {.begin = begin,
                                                   .write = write_frames,
                                                   .read = read_frames,
                                                   .cancel = cancel,
                                                   .tick = tick,
                                                   .free = free_multiplex};
    struct multiplex *multiplex = NEW(struct multiplex);
    multiplex->carrier = (struct carrier){.methods = &methods,
                                          .link = link,
                                          .cargo = cargo,
                                          .state = CARRIER_GREETING,
                                          .limit = cargo->destination->posts_per_line};
    multiplex->last_accepted = INT32_MAX;
    multiplex->awaited = multiplex->pinged = NEVER;
    open_session(multiplex);
    return &multiplex->carrier;
}
