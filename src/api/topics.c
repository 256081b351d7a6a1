/* topics.c - the methods that manage topics. */
#include "api/handlers.h"
#include "api/page.h"
#include "api/view.h"
#include "model/mask.h"
#include "model/requests.pb-c.h"
#include "model/validate.h"
#include "model/wire.h"
#include "queue/admin.h"

static const void *plan_create(struct call *call, struct edit *edit, struct error *err)
{
    Topic *topic = (Topic *)call->request;
    if (!validate_topic(topic, err) || !api_check_unused(edit, topic->name, err))
        return NULL;
    return view_topic(admin_put_topic(edit, NULL, topic), &call->arena);
}

void topics_create(struct call *call)
{
    api_edit(call, plan_create);
}

static void reply_topic(struct call *call, const struct resource *topic)
{
    call_reply(call, view_topic(topic->record, &call->arena));
}

void topics_get(struct call *call)
{
    api_with_resource(call, ((NameRequest *)call->request)->name, KIND_TOPIC, reply_topic);
}

static const void *plan_update(struct call *call, struct edit *edit, struct error *err)
{
    const UpdateTopicRequest *request = (UpdateTopicRequest *)call->request;
    const struct resource *old =
        api_find_editable(edit, request->topic ? request->topic->name : "", KIND_TOPIC, err);
    if (!old)
        return NULL;
    Topic *topic = wire_copy(old->record->topic, &edit->arena);
    if (!mask_apply(&topic->base, &request->topic->base, request->update_mask, &edit->arena, err) ||
        !validate_topic(topic, err))
        return NULL;
    return view_topic(admin_put_topic(edit, old->record, topic), &call->arena);
}

void topics_update(struct call *call)
{
    api_edit(call, plan_update);
}

void topics_delete(struct call *call)
{
    api_delete(call, KIND_TOPIC);
}

static void reply_topics(struct call *call, UNUSED const struct resource *none)
{
    struct page page;
    if (!page_select(call, KIND_TOPIC, NULL, &page))
        return;
    ListTopicsResponse reply = LIST_TOPICS_RESPONSE__INIT;
    reply.topics = ARENA_ARRAY(&call->arena, Topic *, page.count);
    for (; reply.n_topics < page.count; reply.n_topics++)
        reply.topics[reply.n_topics] =
            view_topic(page.resources[reply.n_topics]->record, &call->arena);
    reply.next_page_token = page.next_token;
    call_reply(call, &reply);
}

void topics_list(struct call *call)
{
    api_with_project(call, ((ListRequest *)call->request)->parent, reply_topics);
}

static char **names_of(const struct page *page, struct arena *arena)
{
    char **names = ARENA_ARRAY(arena, char *, page->count);
    for (size_t i = 0; i < page->count; i++)
        names[i] = page->resources[i]->record->name;
    return names;
}

static void reply_subscriptions(struct call *call, const struct resource *topic)
{
    struct page page;
    if (!page_select(call, KIND_SUBSCRIPTION, topic, &page))
        return;
    ListTopicSubscriptionsResponse reply = LIST_TOPIC_SUBSCRIPTIONS_RESPONSE__INIT;
    reply.subscriptions = names_of(&page, &call->arena);
    reply.n_subscriptions = page.count;
    reply.next_page_token = page.next_token;
    call_reply(call, &reply);
}

void topics_list_subscriptions(struct call *call)
{
    api_with_resource(call, ((ListRequest *)call->request)->parent, KIND_TOPIC,
                      reply_subscriptions);
}

static void reply_snapshots(struct call *call, const struct resource *topic)
{
    struct page page;
    if (!page_select(call, KIND_SNAPSHOT, topic, &page))
        return;
    ListTopicSnapshotsResponse reply = LIST_TOPIC_SNAPSHOTS_RESPONSE__INIT;
    reply.snapshots = names_of(&page, &call->arena);
    reply.n_snapshots = page.count;
    reply.next_page_token = page.next_token;
    call_reply(call, &reply);
}

void topics_list_snapshots(struct call *call)
{
    api_with_resource(call, ((ListRequest *)call->request)->parent, KIND_TOPIC, reply_snapshots);
}
