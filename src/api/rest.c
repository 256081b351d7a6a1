#include "api/rest.h"

#include <string.h>

#include "api/payload.h"
#include "api/route.h"
#include "api/tally.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/fields.h"
#include "model/json.h"
#include "model/mapping.h"
#include "model/wire.h"

#define PATH_PREFIX "/v1/"

struct rest_call {
    struct served served;
    char *name;        /* from the path, in the call's arena */
    const char *query; /* in the exchange */
    struct buffer body;
    bool compressed, enums_as_numbers;
};

static const struct header json_headers[] = {
    {"content-type", "application/json; charset=UTF-8"},
    {0},
};

/* Google's clients add these to any call. */
static const char *const tolerated_parameters[] = {
    "prettyPrint", "$prettyPrint", "fields",  "$fields",
    "key",         "quotaUser",    "$.xgafv", "options.requestedPolicyVersion",
};

static struct rest_call *rest_of(struct served *served)
{
    return CONTAINER_OF(served, struct rest_call, served);
}

static void send_error(struct exchange *exchange, const struct error *err,
                       const struct header *headers)
{
    int code = status_http_code(err->status);
    struct buffer body = {0};
    buffer_printf(&body, "{\"error\":{\"code\":%d,\"message\":", code);
    text_add_json(&body, err->message, strlen(err->message));
    buffer_printf(&body, ",\"status\":\"%s\"}}\n", status_name(err->status));
    exchange->transport->respond(exchange, code, headers, &body);
}

void rest_challenge(struct exchange *exchange, const struct error *err, const char *challenge)
{
    send_error(exchange, err,
               (struct header[]){json_headers[0], {"www-authenticate", challenge}, {0}});
}

void rest_refuse(struct exchange *exchange, const struct error *err)
{
    if (err->status == STATUS_UNAUTHENTICATED)
        rest_challenge(exchange, err, "Bearer");
    else
        send_error(exchange, err, json_headers);
}

static void answer(struct served *served, const void *reply, const struct error *err)
{
    if (err) {
        rest_refuse(served->exchange, err);
        return;
    }
    struct buffer body = {0};
    json_encode(reply, rest_of(served)->enums_as_numbers, &body);
    buffer_add_text(&body, "\n");
    served->exchange->transport->respond(served->exchange, 200, json_headers, &body);
}

static void receive(struct served *served, const char *data, size_t size)
{
    struct buffer *body = &rest_of(served)->body;
    struct error err;
    if (!payload_check_size(body->size + size, &err)) {
        served_break(served, &err);
        return;
    }
    buffer_add(body, data, size);
    served_charge(served, body->size);
}

static bool read_body(struct rest_call *rest, struct error *err)
{
    struct call *call = &rest->served.call;
    bool ok = true;
    if (rest->compressed && rest->body.size > 0) {
        struct buffer packed = rest->body;
        rest->body = (struct buffer){0};
        ok = payload_inflate(packed.data, packed.size, &rest->body, err);
        buffer_clear(&packed);
    }
    ok = ok && json_decode(call->request, rest->body.data, rest->body.size, &call->arena, err);
    buffer_clear(&rest->body);
    return ok;
}

static bool read_parameter(struct rest_call *rest, const char *key, const char *value,
                           struct error *err)
{
    if (strcmp(key, "alt") == 0 || strcmp(key, "$alt") == 0) {
        rest->enums_as_numbers = strcmp(value, "json;enum-encoding=int") == 0;
        return rest->enums_as_numbers || strcmp(value, "json") == 0 ||
               error_set(err, STATUS_INVALID_ARGUMENT,
                         "The reply format \"%.40s\" is not supported. Use alt=json.", value);
    }
    for (size_t i = 0; i < COUNT_OF(tolerated_parameters); i++) {
        if (strcmp(key, tolerated_parameters[i]) == 0)
            return true;
    }
    struct call *call = &rest->served.call;
    return mapping_set_text(call->request, key, value, &call->arena, err);
}

static bool read_query(struct rest_call *rest, struct error *err)
{
    for (const char *query = rest->query + strspn(rest->query, "?&"); *query;) {
        char *key;
        char *value;
        if (!route_take_parameter(&query, &key, &value, &rest->served.call.arena, err) ||
            !read_parameter(rest, key, value, err))
            return false;
    }
    return true;
}

static bool set_name(ProtobufCMessage *message, char *name, struct arena *arena, struct error *err)
{
    const ProtobufCFieldDescriptor *field = &message->descriptor->fields[0];
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        ProtobufCMessage **resource = FIELD_VALUE(message, field);
        if (!*resource)
            *resource = wire_new(field->descriptor, arena);
        message = *resource;
        field = &message->descriptor->fields[0];
    }
    char **given = FIELD_VALUE(message, field);
    if (**given && strcmp(*given, name) != 0)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "The request's %s is \"%.200s\", but its URL names \"%.200s\".",
                         field->name, *given, name);
    *given = name;
    return true;
}

static void end_request(struct served *served)
{
    struct rest_call *rest = rest_of(served);
    struct call *call = &served->call;
    struct error err;
    call->request = wire_new(call->method->request, &call->arena);
    if (read_body(rest, &err) && read_query(rest, &err) &&
        (!*rest->name || set_name(call->request, rest->name, &call->arena, &err)))
        served_start(served);
    else
        served_break(served, &err);
}

static void release(struct served *served)
{
    struct rest_call *rest = rest_of(served);
    buffer_clear(&rest->body);
    free(rest);
}

static const struct codec rest_codec = {
    .receive = receive,
    .end_request = end_request,
    .answer = answer,
    .release = release,
};

static bool check_head(struct rest_call *rest, struct error *err)
{
    const char *const *headers = rest->served.exchange->headers;
    const char *length = headers[HEADER_CONTENT_LENGTH];
    return (!length || payload_check_size(strtoull(length, NULL, 10), err)) &&
           payload_parse_encoding(headers[HEADER_CONTENT_ENCODING], &rest->compressed, err);
}

void rest_open(struct served_pool *pool, const struct method *methods, struct exchange *exchange)
{
    const char *target = exchange->target;
    const char *query = strchrnul(target, '?');
    int path_size = (int)(query - target);
    const char *verb = strcmp(exchange->verb, "HEAD") == 0 ? "GET" : exchange->verb;

    struct error err;
    const struct method *method = NULL;
    const char *name = NULL;
    size_t name_size = 0;
    if (strncmp(target, PATH_PREFIX, strlen(PATH_PREFIX)) == 0) {
        name = target + strlen(PATH_PREFIX);
        method = route_find_rest(methods, verb, name, (size_t)(query - name), &name_size);
    }
    if (!method) {
        error_set(&err, STATUS_NOT_FOUND, "No method answers %.20s %.*s.", verb, path_size, target);
        tally_refusal(pool->api, err.status);
        rest_refuse(exchange, &err);
        return;
    }

    struct rest_call *rest = NEW(struct rest_call);
    struct call *call = &rest->served.call;
    served_open(&rest->served, &rest_codec, pool, exchange, method);
    rest->name = route_unescape_name(name, name_size, &call->arena);
    rest->query = query;
    if (*method->name == '*')
        call->asked = arena_printf(&call->arena, "%s %.*s", verb, path_size, target);

    if (!method->request)
        served_start(&rest->served);
    else if (!check_head(rest, &err))
        served_break(&rest->served, &err);
}
