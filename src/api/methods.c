/* methods.c - every method of the API, for both REST and gRPC. */
#include "api/api.h"
#include "api/handlers.h"
#include "model/operations.pb-c.h"
#include "model/requests.pb-c.h"

#define PUBLISHER "google.pubsub.v1.Publisher"
#define SUBSCRIBER "google.pubsub.v1.Subscriber"
#define SCHEMAS "google.pubsub.v1.SchemaService"
#define IAM "google.iam.v1.IAMPolicy"

#define PROJECT "projects/{}"
#define TOPIC PROJECT "/topics/{}"
#define SUBSCRIPTION PROJECT "/subscriptions/{}"
#define SNAPSHOT PROJECT "/snapshots/{}"

static void list_no_schemas(struct call *call)
{
    call_reply(call, &api_empty);
}

static void refuse_schemas(struct call *call)
{
    call_refuse(call, STATUS_UNIMPLEMENTED, "Penstock has no schemas, so %s is not supported.",
                call->asked);
}

static void refuse_iam(struct call *call)
{
    call_refuse(call, STATUS_UNIMPLEMENTED, "Penstock has no IAM, so %s is not supported.",
                call->asked);
}

#define UNARY(service, name, route, request, handle)                \
    {                                                               \
        service, name, route, &request##__descriptor, handle, false \
    }
#define REFUSED(service, name, route, handle)     \
    {                                             \
        service, name, route, NULL, handle, false \
    }

/* clang-format off */
const struct method api_methods[] = {
    UNARY(PUBLISHER, "Publish", "POST " TOPIC ":publish", publish_request, publish),
    UNARY(PUBLISHER, "CreateTopic", "PUT " TOPIC, topic, topics_create),
    UNARY(PUBLISHER, "GetTopic", "GET " TOPIC, name_request, topics_get),
    UNARY(PUBLISHER, "UpdateTopic", "PATCH " TOPIC, update_topic_request, topics_update),
    UNARY(PUBLISHER, "DeleteTopic", "DELETE " TOPIC, name_request, topics_delete),
    UNARY(PUBLISHER, "ListTopics", "GET " PROJECT "/topics", list_request, topics_list),
    UNARY(PUBLISHER, "ListTopicSubscriptions", "GET " TOPIC "/subscriptions", list_request,
          topics_list_subscriptions),
    UNARY(PUBLISHER, "ListTopicSnapshots", "GET " TOPIC "/snapshots", list_request,
          topics_list_snapshots),
    UNARY(PUBLISHER, "DetachSubscription", "POST " SUBSCRIPTION ":detach", name_request,
          subscriptions_detach),

    UNARY(SUBSCRIBER, "Pull", "POST " SUBSCRIPTION ":pull", pull_request, pull),
    {SUBSCRIBER, "StreamingPull", NULL, &streaming_pull_request__descriptor, stream_pull, true},
    UNARY(SUBSCRIBER, "Acknowledge", "POST " SUBSCRIPTION ":acknowledge", acknowledge_request,
          acks_acknowledge),
    UNARY(SUBSCRIBER, "ModifyAckDeadline", "POST " SUBSCRIPTION ":modifyAckDeadline",
          modify_ack_deadline_request, acks_modify_deadline),
    UNARY(SUBSCRIBER, "CreateSubscription", "PUT " SUBSCRIPTION, subscription,
          subscriptions_create),
    UNARY(SUBSCRIBER, "GetSubscription", "GET " SUBSCRIPTION, name_request, subscriptions_get),
    UNARY(SUBSCRIBER, "UpdateSubscription", "PATCH " SUBSCRIPTION, update_subscription_request,
          subscriptions_update),
    UNARY(SUBSCRIBER, "DeleteSubscription", "DELETE " SUBSCRIPTION, name_request,
          subscriptions_delete),
    UNARY(SUBSCRIBER, "ListSubscriptions", "GET " PROJECT "/subscriptions", list_request,
          subscriptions_list),
    UNARY(SUBSCRIBER, "ModifyPushConfig", "POST " SUBSCRIPTION ":modifyPushConfig",
          modify_push_config_request, subscriptions_modify_push_config),
    UNARY(SUBSCRIBER, "Seek", "POST " SUBSCRIPTION ":seek", seek_request, replay_seek),
    UNARY(SUBSCRIBER, "CreateSnapshot", "PUT " SNAPSHOT, create_snapshot_request, snapshots_create),
    UNARY(SUBSCRIBER, "GetSnapshot", "GET " SNAPSHOT, name_request, snapshots_get),
    UNARY(SUBSCRIBER, "UpdateSnapshot", "PATCH " SNAPSHOT, update_snapshot_request,
          snapshots_update),
    UNARY(SUBSCRIBER, "DeleteSnapshot", "DELETE " SNAPSHOT, name_request, snapshots_delete),
    UNARY(SUBSCRIBER, "ListSnapshots", "GET " PROJECT "/snapshots", list_request, snapshots_list),

    /* Penstock's own. */
    UNARY(NULL, "GetStatus", "GET " SUBSCRIPTION ":status", name_request, insight_status),
    UNARY(NULL, "ListStatuses", "GET " PROJECT "/subscriptions:status", list_request,
          insight_list_statuses),
    UNARY(NULL, "ListAttempts", "GET " SUBSCRIPTION ":attempts", attempts_request,
          insight_attempts),
    UNARY(NULL, "Peek", "GET " SUBSCRIPTION ":peek", list_request, insight_peek),
    UNARY(NULL, "Pause", "POST " SUBSCRIPTION ":pause", name_request, subscriptions_pause),
    UNARY(NULL, "Resume", "POST " SUBSCRIPTION ":resume", name_request, subscriptions_resume),
    UNARY(NULL, "Redrive", "POST " SUBSCRIPTION ":redrive", redrive_request, replay_redrive),

    UNARY(SCHEMAS, "ListSchemas", "GET " PROJECT "/schemas", list_schemas_request, list_no_schemas),
    REFUSED(SCHEMAS, "*", "* " PROJECT "/schemas**", refuse_schemas),
    REFUSED(IAM, "GetIamPolicy", "* " PROJECT "/{}/{}:getIamPolicy", refuse_iam),
    REFUSED(IAM, "SetIamPolicy", "POST " PROJECT "/{}/{}:setIamPolicy", refuse_iam),
    REFUSED(IAM, "TestIamPermissions", "POST " PROJECT "/{}/{}:testIamPermissions", refuse_iam),
    {0},
};
/* clang-format on */
