#include "api/needs.h"

#include "api/api.h"
#include "base/check.h"
#include "model/fields.h"
#include "model/operations.pb-c.h"
#include "model/requests.pb-c.h"

static void add(struct needs *needs, enum permission permission, const char *resource)
{
    CHECK(needs->count < MOST_NEEDS);
    needs->list[needs->count++] = (struct need){permission, resource, false};
}

static void add_implied(struct needs *needs, enum permission permission, const char *resource,
                        const char *description)
{
    add(needs, permission, resource);
    needs->described_as[needs->count - 1] = description;
}

/* "projects/P" of a well-formed name. Of any other, no name that could have a policy. */
static const char *project_of(const char *name, struct call *call)
{
    const char *slash = strchr(name, '/');
    return slash ? arena_copy(&call->arena, name, (size_t)(strchrnul(slash + 1, '/') - name)) : "";
}

static const struct resource *find(const struct call *call, const char *name)
{
    return catalog_find(call->api->queue->catalog, name, NULL);
}

const char *needs_subject(const struct call *call)
{
    for (const ProtobufCMessage *message = call->request;
         message && message->descriptor->n_fields > 0;) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[0];
        if (field->type == PROTOBUF_C_TYPE_STRING)
            return *(char **)FIELD_VALUE(message, field);
        message = *(ProtobufCMessage **)FIELD_VALUE(message, field);
    }
    return "";
}

void needs_on_subject(struct call *call, struct needs *needs)
{
    add(needs, call->method->permission, needs_subject(call));
}

void needs_on_project(struct call *call, struct needs *needs)
{
    add(needs, call->method->permission, project_of(needs_subject(call), call));
}

void needs_on_every_project(struct call *call, struct needs *needs)
{
    add(needs, call->method->permission, "projects/" EVERY_PROJECT);
}

void needs_nothing(UNUSED struct call *call, UNUSED struct needs *needs)
{
}

/* With no name, the resource is made in the project of `beside`. */
static void add_creation(struct call *call, struct needs *needs, const char *beside)
{
    const char *name = needs_subject(call);
    add(needs, call->method->permission, project_of(name[0] ? name : beside, call));
}

static const char *dead_letter_topic(const Subscription *subscription)
{
    const DeadLetterPolicy *policy = subscription ? subscription->dead_letter_policy : NULL;
    return policy ? policy->dead_letter_topic : "";
}

static const char *current_dead_letter_topic(const struct call *call)
{
    const struct resource *subject = find(call, needs_subject(call));
    return dead_letter_topic(subject ? subject->record->subscription : NULL);
}

void needs_to_subscribe(struct call *call, struct needs *needs)
{
    const Subscription *subscription = (Subscription *)call->request;
    add_creation(call, needs, subscription->topic);
    add(needs, PERMISSION_TOPICS_ATTACH, subscription->topic);
    if (dead_letter_topic(subscription)[0])
        add(needs, PERMISSION_TOPICS_PUBLISH, dead_letter_topic(subscription));
}

void needs_to_update_subscription(struct call *call, struct needs *needs)
{
    const char *topic =
        dead_letter_topic(((UpdateSubscriptionRequest *)call->request)->subscription);
    needs_on_subject(call, needs);
    if (topic[0] && strcmp(topic, current_dead_letter_topic(call)) != 0)
        add(needs, PERMISSION_TOPICS_PUBLISH, topic);
}

void needs_to_detach(struct call *call, struct needs *needs)
{
    const char *name = needs_subject(call);
    const struct resource *subject = find(call, name);
    const struct resource *topic = subject && subject->slot ? subject->slot->topic : NULL;
    add_implied(needs, call->method->permission,
                topic ? arena_text(&call->arena, topic->record->name) : project_of(name, call),
                "the subscription's topic");
}

void needs_to_seek(struct call *call, struct needs *needs)
{
    const SeekRequest *request = (SeekRequest *)call->request;
    needs_on_subject(call, needs);
    if (request->snapshot[0])
        add(needs, PERMISSION_SNAPSHOTS_SEEK, request->snapshot);
}

void needs_to_snapshot(struct call *call, struct needs *needs)
{
    const CreateSnapshotRequest *request = (CreateSnapshotRequest *)call->request;
    add_creation(call, needs, request->subscription);
    add(needs, PERMISSION_SUBSCRIPTIONS_CONSUME, request->subscription);
}

static const struct resource *only_subscription(const struct resource *topic)
{
    const struct resource *only = NULL;
    for (const struct resource *each = topic->slot->members; each; each = each->next) {
        if (!resource_subscribes(each))
            continue;
        if (only)
            return NULL;
        only = each;
    }
    return only;
}

void needs_to_redrive(struct call *call, struct needs *needs)
{
    const RedriveRequest *request = (RedriveRequest *)call->request;
    const char *topic_name = current_dead_letter_topic(call);
    needs_on_subject(call, needs);
    if (request->dead_letter_subscription[0]) {
        add(needs, PERMISSION_SUBSCRIPTIONS_CONSUME, request->dead_letter_subscription);
    } else if (topic_name[0]) {
        /* With no single source the call fails, but its error tells of that topic's project. */
        const struct resource *topic = find(call, topic_name);
        const struct resource *source = topic ? only_subscription(topic) : NULL;
        add_implied(needs, PERMISSION_SUBSCRIPTIONS_CONSUME,
                    source ? arena_text(&call->arena, source->record->name)
                           : project_of(topic_name, call),
                    "the subscription that holds the dead letters");
    }
}

static void add_by_kind(struct call *call, struct needs *needs, const enum permission *by_kind)
{
    const char *name = needs_subject(call);
    add(needs, by_kind[api_kind_of(name)], name);
}

void needs_to_get_policy(struct call *call, struct needs *needs)
{
    static const enum permission by_kind[] = {
        [KIND_TOPIC] = PERMISSION_TOPICS_GET_POLICY,
        [KIND_SUBSCRIPTION] = PERMISSION_SUBSCRIPTIONS_GET_POLICY,
        [KIND_SNAPSHOT] = PERMISSION_SNAPSHOTS_GET_POLICY,
    };
    add_by_kind(call, needs, by_kind);
}

void needs_to_set_policy(struct call *call, struct needs *needs)
{
    static const enum permission by_kind[] = {
        [KIND_TOPIC] = PERMISSION_TOPICS_SET_POLICY,
        [KIND_SUBSCRIPTION] = PERMISSION_SUBSCRIPTIONS_SET_POLICY,
        [KIND_SNAPSHOT] = PERMISSION_SNAPSHOTS_SET_POLICY,
    };
    add_by_kind(call, needs, by_kind);
}
