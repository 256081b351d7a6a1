#include "api/grpc.h"

#include <string.h>

#include "api/grpc_format.h"
#include "api/payload.h"
#include "api/route.h"
#include "api/tally.h"
#include "base/memory.h"
#include "model/wire.h"

#define CONTENT_TYPE "application/grpc"

struct grpc_call {
    struct served served;
    struct grpc_framer framer;
    bool may_compress, began;
};

static struct grpc_call *grpc_of(struct served *served)
{
    return CONTAINER_OF(served, struct grpc_call, served);
}

bool grpc_claims(const struct exchange *exchange)
{
    const char *type = exchange->headers[HEADER_CONTENT_TYPE];
    if (!exchange->transport->begin || !type ||
        strncmp(type, CONTENT_TYPE, strlen(CONTENT_TYPE)) != 0)
        return false;
    const char *rest = type + strlen(CONTENT_TYPE);
    return !*rest || *rest == ';' || strcmp(rest, "+proto") == 0;
}

static const struct header opening_headers[] = {
    {"content-type", CONTENT_TYPE},
    {"grpc-accept-encoding", "identity,deflate,gzip"},
    {0},
};

static void send_error(struct exchange *exchange, bool began, const struct error *err)
{
    struct buffer text = {0};
    struct buffer details = {0};
    grpc_format_status_text(&text, err);
    grpc_format_status_details(&details, err);
    const struct header headers[] = {
        opening_headers[0],
        opening_headers[1],
        {"grpc-status", arena_printf(&exchange->arena, "%d", (int)err->status)},
        {"grpc-message", buffer_text(&text)},
        {"grpc-status-details-bin", buffer_text(&details)},
        {0},
    };
    if (began)
        exchange->transport->end(exchange, headers + COUNT_OF(opening_headers) - 1);
    else
        exchange->transport->respond(exchange, 200, headers, &(struct buffer){0});
    buffer_clear(&text);
    buffer_clear(&details);
}

void grpc_refuse(struct exchange *exchange, const struct error *err)
{
    send_error(exchange, false, err);
}

static void begin(struct grpc_call *grpc)
{
    struct exchange *exchange = grpc->served.exchange;
    if (!grpc->began)
        exchange->transport->begin(exchange, opening_headers);
    grpc->began = true;
}

static void send_reply(struct served *served, const void *reply)
{
    struct buffer frame = {0};
    grpc_format_message(&frame, reply);
    begin(grpc_of(served));
    served->exchange->transport->write(served->exchange, &frame);
}

static void answer(struct served *served, const void *reply, const struct error *err)
{
    static const struct header success[] = {{"grpc-status", "0"}, {0}};
    if (err) {
        send_error(served->exchange, grpc_of(served)->began, err);
        return;
    }
    begin(grpc_of(served));
    if (reply)
        send_reply(served, reply);
    served->exchange->transport->end(served->exchange, success);
}

static ProtobufCMessage *decode(const struct grpc_call *grpc, const struct grpc_message *message,
                                struct arena *arena, struct error *err)
{
    const ProtobufCMessageDescriptor *type = grpc->served.call.method->request;
    if (!message->compressed)
        return wire_unpack(type, message->data, message->size, arena, err);
    if (!grpc->may_compress) {
        error_set(err, STATUS_INVALID_ARGUMENT,
                  "The message is compressed, but the call has no grpc-encoding.");
        return NULL;
    }
    struct buffer plain = {0};
    ProtobufCMessage *request = NULL;
    if (payload_inflate(message->data, message->size, &plain, err))
        request = wire_unpack(type, plain.data, plain.size, arena, err);
    buffer_clear(&plain);
    return request;
}

static bool take_later_request(struct grpc_call *grpc, const struct grpc_message *message,
                               struct error *err)
{
    const struct call *call = &grpc->served.call;
    if (!call->method->streaming)
        return error_set(err, STATUS_INVALID_ARGUMENT, "%s takes one request, not several.",
                         call->asked);
    struct arena arena = {0};
    ProtobufCMessage *request = decode(grpc, message, &arena, err);
    if (request && call->watcher && call->watcher->received)
        call->watcher->received(call->watcher_arg, request);
    arena_clear(&arena);
    return request != NULL;
}

static bool take_request(struct grpc_call *grpc, const struct grpc_message *message,
                         struct error *err)
{
    struct served *served = &grpc->served;
    struct call *call = &served->call;
    if (call->request)
        return take_later_request(grpc, message, err);
    call->request = decode(grpc, message, &call->arena, err);
    if (!call->request)
        return false;
    if (call->method->streaming) {
        served_start(served);
        /* Clients learn from the headers that their stream is open. */
        if (served->exchange)
            begin(grpc);
    }
    return true;
}

static void receive(struct served *served, const char *data, size_t size)
{
    struct grpc_call *grpc = grpc_of(served);
    while (served->exchange) {
        struct grpc_message message;
        struct error err;
        enum grpc_framing framing = grpc_framer_next(&grpc->framer, &data, &size, &message, &err);
        if (framing == GRPC_FRAMING_HUNGRY) {
            served_charge(served, grpc->framer.partial.capacity);
            served->exchange->may_pause =
                served->handled && grpc_framer_is_between_messages(&grpc->framer);
            return;
        }
        if (framing == GRPC_FRAMING_BROKEN || !take_request(grpc, &message, &err))
            served_break(served, &err);
    }
    /* A handler may keep the call for long after its client's side has ended. */
    buffer_clear(&grpc->framer.partial);
}

static void end_request(struct served *served)
{
    const struct call *call = &served->call;
    if (!call->request || !grpc_framer_is_between_messages(&grpc_of(served)->framer))
        served_break(served, &(struct error){STATUS_INVALID_ARGUMENT,
                                             "The request ended without a whole message."});
    else if (!call->method->streaming)
        served_start(served);
    else if (call->watcher && call->watcher->half_closed)
        call->watcher->half_closed(call->watcher_arg);
}

static void release(struct served *served)
{
    struct grpc_call *grpc = grpc_of(served);
    buffer_clear(&grpc->framer.partial);
    free(grpc);
}

static const struct codec grpc_codec = {
    .receive = receive,
    .end_request = end_request,
    .send = send_reply,
    .answer = answer,
    .release = release,
};

static bool read_head(struct grpc_call *grpc, struct error *err)
{
    const struct exchange *exchange = grpc->served.exchange;
    if (strcmp(exchange->verb, "POST") != 0)
        return error_set(err, STATUS_INVALID_ARGUMENT, "A gRPC call must be a POST.");
    if (exchange->headers[HEADER_GRPC_TIMEOUT]) {
        micros timeout;
        if (!grpc_parse_timeout(exchange->headers[HEADER_GRPC_TIMEOUT], &timeout, err))
            return false;
        served_set_timeout(&grpc->served, timeout);
    }
    return payload_parse_encoding(exchange->headers[HEADER_GRPC_ENCODING], &grpc->may_compress,
                                  err);
}

void grpc_open(struct served_pool *pool, const struct method *methods, struct exchange *exchange)
{
    struct error err;
    const struct method *method = route_find_grpc(methods, exchange->target);
    if (!method) {
        error_set(&err, STATUS_UNIMPLEMENTED, "There is no method %.200s.", exchange->target);
        tally_refusal(pool->api, err.status);
        grpc_refuse(exchange, &err);
        return;
    }

    struct grpc_call *grpc = NEW(struct grpc_call);
    struct call *call = &grpc->served.call;
    served_open(&grpc->served, &grpc_codec, pool, exchange, method);
    if (*method->name == '*')
        call->asked = arena_text(&call->arena, strrchr(exchange->target, '/') + 1);

    if (!read_head(grpc, &err))
        served_break(&grpc->served, &err);
    else if (!method->request)
        served_start(&grpc->served);
}
