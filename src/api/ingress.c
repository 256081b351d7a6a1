#include "api/ingress.h"

#include <string.h>

#include "api/access.h"
#include "api/api.h"
#include "api/handlers.h"
#include "api/origin.h"
#include "api/rest.h"
#include "api/tally.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/message.h"
#include "model/requests.pb-c.h"
#include "model/target.h"
#include "model/validate.h"
#include "model/wire.h"

#define LONGEST_KEY 1024

/* The body means nothing without these. */
static char *const always_kept[] = {"content-type", "content-encoding"};

/* The method, path, query and idempotency key. */
#define OTHER_ATTRIBUTES 4

/* A principal needs what Publish does. A sender that the route itself admits needs nothing more. */
#define INGRESS_METHOD(rule)                                                               \
    {                                                                                      \
        NULL, "Ingress", NULL, &publish_request__descriptor, publish_checked, false, rule, \
            PERMISSION_TOPICS_PUBLISH, AUDIT_NONE                                          \
    }
static const struct method by_principal = INGRESS_METHOD(needs_on_subject);
static const struct method by_route = INGRESS_METHOD(needs_nothing);

struct ingress_call {
    struct served served;
    struct ingress_reply reply;
    PubsubMessage *message;
    struct buffer body;
};

static struct ingress_call *ingress_of(struct served *served)
{
    return CONTAINER_OF(served, struct ingress_call, served);
}

static bool check_size(size_t size, struct error *err)
{
    return size <= MAX_PUBLISH_BYTES ||
           error_set(err, STATUS_INVALID_ARGUMENT, "The body exceeds the limit: %d bytes.",
                     MAX_PUBLISH_BYTES);
}

static void receive(struct served *served, const char *data, size_t size)
{
    struct buffer *body = &ingress_of(served)->body;
    struct error err;
    if (!check_size(body->size + size, &err)) {
        served_break(served, &err);
        return;
    }
    buffer_add(body, data, size);
    served_charge(served, body->size);
}

static void end_request(struct served *served)
{
    struct ingress_call *ingress = ingress_of(served);
    size_t size = ingress->body.size;
    char *data = arena_copy(&served->call.arena, ingress->body.data, size);
    ingress->message->data = (ProtobufCBinaryData){size, (uint8_t *)data};
    buffer_clear(&ingress->body);
    served_start(served);
}

static void answer(struct served *served, const void *response, const struct error *err)
{
    if (err) {
        rest_refuse(served->exchange, err);
        return;
    }
    const struct ingress_reply *reply = &ingress_of(served)->reply;
    struct buffer body = {0};
    const char *rest = reply->body;
    for (const char *mark; (mark = strstr(rest, INGRESS_MESSAGE_ID));
         rest = mark + strlen(INGRESS_MESSAGE_ID)) {
        buffer_add(&body, rest, (size_t)(mark - rest));
        buffer_add_text(&body, ((const PublishResponse *)response)->message_ids[0]);
    }
    buffer_add_text(&body, rest);
    const struct header headers[] = {{"content-type", reply->content_type}, {0}};
    served->exchange->transport->respond(served->exchange, reply->status, headers, &body);
}

static void release(struct served *served)
{
    buffer_clear(&ingress_of(served)->body);
    free(ingress_of(served));
}

static const struct codec ingress_codec = {
    .receive = receive,
    .end_request = end_request,
    .answer = answer,
    .release = release,
};

static bool check_text(const char *what, const char *text, size_t longest, struct error *err)
{
    size_t size = strlen(text);
    if (size > longest)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "The request's %s exceeds the limit: %zu bytes.", what, longest);
    return utf8_valid_prefix(text, size) == size ||
           error_set(err, STATUS_INVALID_ARGUMENT, "The request's %s is not UTF-8.", what);
}

/* What could never be replayed is refused now, while its sender can still be told. */
static bool keep_target(struct ingress_call *ingress, const char *verb, const char *target,
                        struct error *err)
{
    struct arena *arena = &ingress->served.call.arena;
    size_t path_size = strcspn(target, "?");
    const char *query = target[path_size] ? target + path_size + 1 : "";
    const char *refusal = target_method(verb, strlen(verb)) ? target_path_refusal(target, path_size)
                                                            : "the method is not " TARGET_METHODS;
    if (refusal || (refusal = target_query_refusal(query, strlen(query))))
        return error_set(err, STATUS_INVALID_ARGUMENT, "The request cannot be passed on: %s.",
                         refusal);

    message_add_attribute(ingress->message, ATTRIBUTE_HTTP_METHOD, verb, arena);
    if (path_size > 0)
        message_add_attribute(ingress->message, ATTRIBUTE_HTTP_PATH,
                              arena_copy(arena, target, path_size), arena);
    if (query[0])
        message_add_attribute(ingress->message, ATTRIBUTE_HTTP_QUERY, query, arena);
    return check_text("URL", target, SIZE_MAX, err);
}

static bool keep_headers(struct ingress_call *ingress, char *const *names, size_t count,
                         struct error *err)
{
    struct arena *arena = &ingress->served.call.arena;
    for (size_t i = 0; i < count; i++) {
        const char *value = exchange_header(ingress->served.exchange, names[i]);
        if (!value)
            continue;
        if (!check_text(names[i], value, SIZE_MAX, err))
            return false;
        const char *key = arena_printf(arena, ATTRIBUTE_HTTP_HEADER "%s", names[i]);
        if (!message_attribute(ingress->message, key))
            message_add_attribute(ingress->message, key, value, arena);
    }
    return true;
}

static bool keep_keys(struct ingress_call *ingress, const struct ingress_route *route,
                      struct error *err)
{
    struct arena *arena = &ingress->served.call.arena;
    const char *ordering = exchange_header(ingress->served.exchange, route->ordering_key_header);
    const char *once = exchange_header(ingress->served.exchange, route->idempotency_key_header);
    if (ordering)
        ingress->message->ordering_key =
            (ProtobufCBinaryData){strlen(ordering), (uint8_t *)arena_text(arena, ordering)};
    /* One route's senders must not be able to use up another's keys. */
    if (once && once[0])
        message_add_attribute(ingress->message, ATTRIBUTE_IDEMPOTENCY_KEY,
                              arena_printf(arena, "%s %s", route->path, once), arena);
    return (!ordering || check_text(route->ordering_key_header, ordering, LONGEST_KEY, err)) &&
           (!once || check_text(route->idempotency_key_header, once, LONGEST_KEY, err));
}

static bool read_head(struct ingress_call *ingress, const struct ingress_route *route,
                      struct error *err)
{
    struct call *call = &ingress->served.call;
    const struct exchange *exchange = ingress->served.exchange;
    ingress->reply = (struct ingress_reply){route->reply.status,
                                            arena_text(&call->arena, route->reply.content_type),
                                            arena_text(&call->arena, route->reply.body)};
    ingress->message = wire_new(&pubsub_message__descriptor, &call->arena);
    ingress->message->attributes = ARENA_ARRAY(
        &call->arena, Attribute *, route->header_count + COUNT_OF(always_kept) + OTHER_ATTRIBUTES);

    PublishRequest *request = wire_new(&publish_request__descriptor, &call->arena);
    request->topic = arena_text(&call->arena, route->topic);
    request->messages = &ingress->message;
    request->n_messages = 1;
    call->request = &request->base;

    const char *length = exchange->headers[HEADER_CONTENT_LENGTH];
    return (!length || check_size(strtoull(length, NULL, 10), err)) &&
           keep_target(ingress, exchange->verb, exchange->target + strlen(route->path), err) &&
           keep_headers(ingress, always_kept, COUNT_OF(always_kept), err) &&
           keep_headers(ingress, route->headers, route->header_count, err) &&
           keep_keys(ingress, route, err);
}

/* A browser brings its address and a remembered password by itself, to any page's request. */
static bool check_not_foreign(const struct ingress_route *route, const struct exchange *exchange,
                              struct error *err)
{
    const char *const *headers = exchange->headers;
    return route->is_open ||
           origin_check(&(struct origin_guard){.takes_any_host = true}, headers[HEADER_HOST],
                        headers[HEADER_ORIGIN], headers[HEADER_SEC_FETCH_SITE], err);
}

static const struct method *admit(struct api *api, const struct ingress_route *route,
                                  struct exchange *exchange, struct error *err)
{
    if (ingress_route_admits(route, exchange->address, exchange->headers[HEADER_AUTHORIZATION]))
        return check_not_foreign(route, exchange, err) ? &by_route : NULL;
    if (api_has_auth(api) && access_identify_quietly(api, exchange, err))
        return &by_principal;
    error_set(err, STATUS_UNAUTHENTICATED,
              "This route does not take requests from %s with these credentials.",
              exchange->address);
    return NULL;
}

void ingress_open(struct served_pool *pool, const struct ingress_route *route,
                  struct exchange *exchange)
{
    struct error err;
    const struct method *method = admit(pool->api, route, exchange, &err);
    if (!method) {
        access_audit_stranger(exchange, route->path, &err); /* the rest of the URL may be secret */
        tally_refusal(pool->api, err.status);
        /* Many senders give their password only when asked for it. */
        if (err.status == STATUS_UNAUTHENTICATED && route->login_count > 0)
            rest_challenge(exchange, &err, "Basic realm=\"penstock\"");
        else
            rest_refuse(exchange, &err);
        return;
    }
    struct ingress_call *ingress = NEW(struct ingress_call);
    served_open(&ingress->served, &ingress_codec, pool, exchange, method);
    if (!read_head(ingress, route, &err))
        served_break(&ingress->served, &err);
}
