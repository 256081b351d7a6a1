#include "http/http1.h"

#include <llhttp.h>
#include <string.h>

#include "api/exchange.h"
#include "api/rest.h"
#include "api/router.h"
#include "base/memory.h"
#include "base/text.h"
#include "http/pace.h"

enum phase {
    IDLE,
    READING_HEAD,
    READING_BODY,
    WAITING, /* for the answer */
    FINISHED,
};

struct http1 {
    struct exchange exchange;
    struct connection *connection;
    llhttp_t parser;
    enum phase phase;
    struct buffer line; /* the URL, or a header's name and value, which may come in pieces */
    size_t name_size;
    micros due;
    bool answered, has_body, keep_alive, draining;
};

static void become_idle(struct http1 *http)
{
    http->phase = IDLE;
    http->due = clock_now() + PACE_IDLE;
}

static void finish(struct http1 *http)
{
    http->phase = FINISHED;
    connection_finish(http->connection);
}

static const char *reason_phrase(int status)
{
    switch (status) {
#define REASON(code, name, text) \
    case code:                   \
        return #text;
        HTTP_STATUS_MAP(REASON)
    default:
        return "";
    }
}

static void add_head(struct buffer *out, int status, const struct header *headers, size_t body_size)
{
    buffer_add_text(out, "HTTP/1.1 ");
    text_add_decimal(out, (uint64_t)status);
    buffer_add_text(out, " ");
    buffer_add_text(out, reason_phrase(status));
    for (; headers->name; headers++) {
        buffer_add_text(out, "\r\n");
        buffer_add_text(out, headers->name);
        buffer_add_text(out, ": ");
        buffer_add_text(out, headers->value);
    }
    buffer_add_text(out, "\r\ncontent-length: ");
    text_add_decimal(out, body_size);
}

static void respond(struct exchange *exchange, int status, const struct header *headers,
                    struct buffer *body)
{
    struct http1 *http = CONTAINER_OF(exchange, struct http1, exchange);
    struct buffer *out = &http->connection->output;

    /* After an early answer, the client may or may not send the rest of its body. */
    bool body_unread = http->has_body && http->phase != WAITING;
    bool closing = !http->keep_alive || http->draining || body_unread;

    add_head(out, status, headers, body->size);
    if (closing)
        buffer_add_text(out, "\r\nconnection: close");
    else if (http->parser.http_minor == 0)
        buffer_add_text(out, "\r\nconnection: keep-alive");
    buffer_add_text(out, "\r\n\r\n");
    if (!exchange->verb || strcmp(exchange->verb, "HEAD") != 0)
        buffer_add(out, body->data, body->size);
    buffer_clear(body);

    http->answered = true;
    if (closing)
        finish(http);
    else if (http->phase == WAITING)
        become_idle(http);
    connection_wake(http->connection);
}

static const struct exchange_transport transport = {.respond = respond};

static void begin_request(struct http1 *http)
{
    arena_clear(&http->exchange.arena);
    http->exchange =
        (struct exchange){.transport = &transport, .address = http->connection->address};
    http->phase = READING_HEAD;
    http->due = pace_extend(NEVER, 0, clock_now());
    http->answered = http->has_body = http->keep_alive = false;
}

static int on_message_begin(llhttp_t *parser)
{
    begin_request(parser->data);
    return HPE_OK;
}

static int on_head_text(llhttp_t *parser, const char *text, size_t size)
{
    struct http1 *http = parser->data;
    if (!exchange_count_head(&http->exchange, size))
        return HPE_USER;
    buffer_add(&http->line, text, size);
    return HPE_OK;
}

static int on_url_complete(llhttp_t *parser)
{
    struct http1 *http = parser->data;
    http->exchange.verb = llhttp_method_name(parser->method);
    http->exchange.target = arena_copy(&http->exchange.arena, http->line.data, http->line.size);
    http->line.size = 0;
    return HPE_OK;
}

static int on_header_name_complete(llhttp_t *parser)
{
    struct http1 *http = parser->data;
    http->name_size = http->line.size;
    return HPE_OK;
}

static int on_header_complete(llhttp_t *parser)
{
    struct http1 *http = parser->data;
    if (!exchange_count_head(&http->exchange, EXCHANGE_HEADER_OVERHEAD))
        return HPE_USER;
    const char *value = http->line.data + http->name_size;
    size_t size = http->line.size - http->name_size;
    while (size > 0 && (value[size - 1] == ' ' || value[size - 1] == '\t'))
        size--;
    if (http->phase == READING_HEAD) /* and so not a trailer */
        exchange_add_header(&http->exchange, http->line.data, http->name_size, value, size);
    http->line.size = http->name_size = 0;
    return HPE_OK;
}

static int on_headers_complete(llhttp_t *parser)
{
    struct http1 *http = parser->data;
    parser->upgrade = 0; /* an offer of h2c is declined by going on as before */
    http->phase = READING_BODY;
    http->keep_alive = llhttp_should_keep_alive(parser);
    http->has_body = parser->content_length > 0 || (parser->flags & F_TRANSFER_ENCODING);
    router_open(http->connection->group->router, &http->exchange);

    const char *expect = http->exchange.headers[HEADER_EXPECT];
    if (expect && !http->answered && parser->http_minor > 0 &&
        strcasecmp(expect, "100-continue") == 0)
        buffer_add_text(&http->connection->output, "HTTP/1.1 100 Continue\r\n\r\n");
    return HPE_OK;
}

static int on_body(llhttp_t *parser, const char *data, size_t size)
{
    struct http1 *http = parser->data;
    exchange_receive(&http->exchange, data, size);
    return HPE_OK;
}

static int on_message_complete(llhttp_t *parser)
{
    struct http1 *http = parser->data;
    if (!http->answered) {
        http->phase = WAITING;
        exchange_end_request(&http->exchange);
    } else if (http->phase != FINISHED) {
        become_idle(http);
    }
    return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
    .on_message_begin = on_message_begin,
    .on_url = on_head_text,
    .on_url_complete = on_url_complete,
    .on_header_field = on_head_text,
    .on_header_field_complete = on_header_name_complete,
    .on_header_value = on_head_text,
    .on_header_value_complete = on_header_complete,
    .on_headers_complete = on_headers_complete,
    .on_body = on_body,
    .on_message_complete = on_message_complete,
};

static void break_request(struct http1 *http, const struct error *err)
{
    if (http->phase == IDLE)
        begin_request(http);
    http->keep_alive = false;
    if (http->phase == READING_HEAD)
        rest_refuse(&http->exchange, err);
    else
        exchange_break(&http->exchange, err);
    finish(http);
}

static void refuse_syntax(struct http1 *http)
{
    struct error err;
    if (http->exchange.malformed)
        error_set(&err, STATUS_INVALID_ARGUMENT, "%s", http->exchange.malformed);
    else
        error_set(&err, STATUS_INVALID_ARGUMENT, "The request is not valid HTTP/1.1: %s.",
                  llhttp_get_error_reason(&http->parser));
    break_request(http, &err);
}

static size_t read_requests(void *state, const char *data, size_t size)
{
    struct http1 *http = state;
    size_t taken = 0;
    while (taken < size && http->phase < WAITING && connection_has_room(http->connection)) {
        llhttp_errno_t result = llhttp_execute(&http->parser, data + taken, size - taken);
        if (result == HPE_PAUSED) {
            taken = (size_t)(llhttp_get_error_pos(&http->parser) - data);
            llhttp_resume(&http->parser);
            continue;
        }
        if (result != HPE_OK)
            refuse_syntax(http);
        else if (http->phase != IDLE)
            http->due = pace_extend(http->due, size - taken, clock_now());
        taken = size;
    }
    return taken;
}

static void sweep(void *state, micros now)
{
    struct http1 *http = state;
    if (http->phase == WAITING || now < http->due)
        return;
    if (http->phase == IDLE)
        finish(http);
    else
        break_request(http, &pace_too_slow);
}

static void drain(void *state)
{
    struct http1 *http = state;
    http->draining = true;
    if (http->phase == IDLE)
        finish(http);
}

static void *open_http1(struct connection *connection)
{
    struct http1 *http = NEW(struct http1);
    http->connection = connection;
    llhttp_init(&http->parser, HTTP_REQUEST, &callbacks);
    http->parser.data = http;
    become_idle(http);
    return http;
}

static void close_http1(void *state)
{
    struct http1 *http = state;
    exchange_abandon(&http->exchange);
    arena_clear(&http->exchange.arena);
    buffer_clear(&http->line);
    free(http);
}

const struct protocol http1_protocol = {
    .open = open_http1,
    .read = read_requests,
    .sweep = sweep,
    .drain = drain,
    .close = close_http1,
};
