/* publish.c - Publish. The reply is sent only once Redis has the messages durably. */
#include "api/api.h"
#include "api/handlers.h"
#include "base/text.h"
#include "model/requests.pb-c.h"
#include "model/validate.h"
#include "queue/publisher.h"
#include "redis/embedded.h"

struct publishing {
    struct call *call;
    struct publication publication;
};

static void on_published(void *arg, const struct error *err)
{
    struct publishing *publishing = arg;
    struct call *call = publishing->call;
    if (err) {
        call_fail(call, err);
        return;
    }
    PublishResponse reply = PUBLISH_RESPONSE__INIT;
    reply.n_message_ids = publishing->publication.count;
    reply.message_ids = ARENA_ARRAY(&call->arena, char *, reply.n_message_ids);
    for (size_t i = 0; i < reply.n_message_ids; i++)
        reply.message_ids[i] = text_decimal(publishing->publication.ids[i], &call->arena);
    call_reply(call, &reply);
}

void publish_checked(struct call *call)
{
    const PublishRequest *request = (PublishRequest *)call->request;
    struct api *api = call->api;
    struct error err;
    if (api->embedded && !embedded_redis_has_room(api->embedded, &err)) {
        call_fail(call, &err);
        return;
    }
    struct publishing *publishing = arena_alloc(&call->arena, sizeof *publishing);
    publishing->call = call;
    publishing->publication = (struct publication){
        .target = request->topic,
        .messages = request->messages,
        .count = request->n_messages,
        .ids = ARENA_ARRAY(&call->arena, uint64_t, request->n_messages),
        .done = on_published,
        .arg = publishing,
    };
    publisher_submit(api->queue->publisher, &publishing->publication);
}

void publish(struct call *call)
{
    const PublishRequest *request = (PublishRequest *)call->request;
    struct error err;
    if (!name_check(request->topic, KIND_TOPIC, &err) ||
        !validate_messages(request->messages, request->n_messages, &err)) {
        call_fail(call, &err);
        return;
    }
    /* A message that was pulled and is published again still has these. */
    for (size_t i = 0; i < request->n_messages; i++) {
        request->messages[i]->message_id = NULL;
        request->messages[i]->publish_time = NULL;
    }
    publish_checked(call);
}
