/* methods.c - every method of the API, for both REST and gRPC. */
#include "api/api.h"
#include "api/handlers.h"
#include "model/iam.pb-c.h"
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
#define RESOURCE PROJECT "/{}/{}"

static void list_no_schemas(struct call *call)
{
    call_reply(call, &api_empty);
}

static void refuse_schemas(struct call *call)
{
    call_refuse(call, STATUS_UNIMPLEMENTED, "Penstock has no schemas, so %s is not supported.",
                call->asked);
}

#define UNARY(service, name, route, request, handle, needs, permission, audit) \
    {                                                                          \
        service, name, route, &request##__descriptor, handle, false, needs,    \
            PERMISSION_##permission, AUDIT_##audit                             \
    }

/* clang-format off */
const struct method api_methods[] = {
    UNARY(PUBLISHER, "Publish", "POST " TOPIC ":publish",
          publish_request, publish, needs_on_subject, TOPICS_PUBLISH, NONE),
    UNARY(PUBLISHER, "CreateTopic", "PUT " TOPIC,
          topic, topics_create, needs_on_project, TOPICS_CREATE, ADMIN_WRITE),
    UNARY(PUBLISHER, "GetTopic", "GET " TOPIC,
          name_request, topics_get, needs_on_subject, TOPICS_GET, DATA_READ),
    UNARY(PUBLISHER, "UpdateTopic", "PATCH " TOPIC,
          update_topic_request, topics_update, needs_on_subject, TOPICS_UPDATE, ADMIN_WRITE),
    UNARY(PUBLISHER, "DeleteTopic", "DELETE " TOPIC,
          name_request, topics_delete, needs_on_subject, TOPICS_DELETE, ADMIN_WRITE),
    UNARY(PUBLISHER, "ListTopics", "GET " PROJECT "/topics",
          list_request, topics_list, needs_on_project, TOPICS_LIST, DATA_READ),
    UNARY(PUBLISHER, "ListTopicSubscriptions", "GET " TOPIC "/subscriptions",
          list_request, topics_list_subscriptions, needs_on_subject, TOPICS_GET, DATA_READ),
    UNARY(PUBLISHER, "ListTopicSnapshots", "GET " TOPIC "/snapshots",
          list_request, topics_list_snapshots, needs_on_subject, TOPICS_GET, DATA_READ),
    UNARY(PUBLISHER, "DetachSubscription", "POST " SUBSCRIPTION ":detach",
          name_request, subscriptions_detach, needs_to_detach, TOPICS_DETACH, ADMIN_WRITE),

    UNARY(SUBSCRIBER, "Pull", "POST " SUBSCRIPTION ":pull",
          pull_request, pull, needs_on_subject, SUBSCRIPTIONS_CONSUME, NONE),
    {SUBSCRIBER, "StreamingPull", NULL, &streaming_pull_request__descriptor, stream_pull, true,
     needs_on_subject, PERMISSION_SUBSCRIPTIONS_CONSUME, AUDIT_NONE},
    UNARY(SUBSCRIBER, "Acknowledge", "POST " SUBSCRIPTION ":acknowledge",
          acknowledge_request, acks_acknowledge, needs_on_subject, SUBSCRIPTIONS_CONSUME, NONE),
    UNARY(SUBSCRIBER, "ModifyAckDeadline", "POST " SUBSCRIPTION ":modifyAckDeadline",
          modify_ack_deadline_request, acks_modify_deadline,
          needs_on_subject, SUBSCRIPTIONS_CONSUME, NONE),
    UNARY(SUBSCRIBER, "CreateSubscription", "PUT " SUBSCRIPTION,
          subscription, subscriptions_create,
          needs_to_subscribe, SUBSCRIPTIONS_CREATE, ADMIN_WRITE),
    UNARY(SUBSCRIBER, "GetSubscription", "GET " SUBSCRIPTION,
          name_request, subscriptions_get, needs_on_subject, SUBSCRIPTIONS_GET, DATA_READ),
    UNARY(SUBSCRIBER, "UpdateSubscription", "PATCH " SUBSCRIPTION,
          update_subscription_request, subscriptions_update,
          needs_to_update_subscription, SUBSCRIPTIONS_UPDATE, ADMIN_WRITE),
    UNARY(SUBSCRIBER, "DeleteSubscription", "DELETE " SUBSCRIPTION,
          name_request, subscriptions_delete,
          needs_on_subject, SUBSCRIPTIONS_DELETE, ADMIN_WRITE),
    UNARY(SUBSCRIBER, "ListSubscriptions", "GET " PROJECT "/subscriptions",
          list_request, subscriptions_list, needs_on_project, SUBSCRIPTIONS_LIST, DATA_READ),
    UNARY(SUBSCRIBER, "ModifyPushConfig", "POST " SUBSCRIPTION ":modifyPushConfig",
          modify_push_config_request, subscriptions_modify_push_config,
          needs_on_subject, SUBSCRIPTIONS_UPDATE, ADMIN_WRITE),
    UNARY(SUBSCRIBER, "Seek", "POST " SUBSCRIPTION ":seek",
          seek_request, replay_seek, needs_to_seek, SUBSCRIPTIONS_CONSUME, ADMIN_READ),
    UNARY(SUBSCRIBER, "CreateSnapshot", "PUT " SNAPSHOT,
          create_snapshot_request, snapshots_create,
          needs_to_snapshot, SNAPSHOTS_CREATE, ADMIN_WRITE),
    UNARY(SUBSCRIBER, "GetSnapshot", "GET " SNAPSHOT,
          name_request, snapshots_get, needs_on_subject, SNAPSHOTS_GET, ADMIN_READ),
    UNARY(SUBSCRIBER, "UpdateSnapshot", "PATCH " SNAPSHOT,
          update_snapshot_request, snapshots_update,
          needs_on_subject, SNAPSHOTS_UPDATE, ADMIN_WRITE),
    UNARY(SUBSCRIBER, "DeleteSnapshot", "DELETE " SNAPSHOT,
          name_request, snapshots_delete, needs_on_subject, SNAPSHOTS_DELETE, ADMIN_WRITE),
    UNARY(SUBSCRIBER, "ListSnapshots", "GET " PROJECT "/snapshots",
          list_request, snapshots_list, needs_on_project, SNAPSHOTS_LIST, ADMIN_READ),

    /* Penstock's own. */
    UNARY(NULL, "ListProjects", "GET projects",
          empty, projects_list, needs_nothing, SUBSCRIPTIONS_LIST, DATA_READ),
    UNARY(NULL, "GetStatus", "GET " SUBSCRIPTION ":status",
          name_request, insight_status, needs_on_subject, SUBSCRIPTIONS_GET, DATA_READ),
    UNARY(NULL, "ListStatuses", "GET " PROJECT "/subscriptions:status",
          list_request, insight_list_statuses, needs_on_project, SUBSCRIPTIONS_LIST, DATA_READ),
    UNARY(NULL, "ListAttempts", "GET " SUBSCRIPTION ":attempts",
          attempts_request, insight_attempts, needs_on_subject, SUBSCRIPTIONS_GET, DATA_READ),
    UNARY(NULL, "Peek", "GET " SUBSCRIPTION ":peek",
          list_request, insight_peek, needs_on_subject, SUBSCRIPTIONS_CONSUME, DATA_READ),
    UNARY(NULL, "Pause", "POST " SUBSCRIPTION ":pause",
          name_request, subscriptions_pause, needs_on_subject, SUBSCRIPTIONS_UPDATE, ADMIN_WRITE),
    UNARY(NULL, "Resume", "POST " SUBSCRIPTION ":resume",
          name_request, subscriptions_resume,
          needs_on_subject, SUBSCRIPTIONS_UPDATE, ADMIN_WRITE),
    UNARY(NULL, "RotateSecret", "POST " SUBSCRIPTION ":rotateSecret",
          rotate_secret_request, secrets_rotate,
          needs_on_subject, SUBSCRIPTIONS_UPDATE, ADMIN_WRITE),
    UNARY(NULL, "Redrive", "POST " SUBSCRIPTION ":redrive",
          redrive_request, replay_redrive, needs_to_redrive, SUBSCRIPTIONS_CONSUME, ADMIN_WRITE),

    UNARY(SCHEMAS, "ListSchemas", "GET " PROJECT "/schemas",
          list_schemas_request, list_no_schemas, needs_on_project, SCHEMAS_LIST, ADMIN_READ),
    {SCHEMAS, "*", "* " PROJECT "/schemas**", NULL, refuse_schemas, false,
     needs_nothing, PERMISSION_UNKNOWN, AUDIT_NONE},

    /* The permission depends on the kind of resource. Clients read a policy by either verb. */
    UNARY(IAM, "GetIamPolicy", "GET " RESOURCE ":getIamPolicy",
          get_iam_policy_request, policies_get, needs_to_get_policy, UNKNOWN, ADMIN_READ),
    UNARY(IAM, "GetIamPolicy", "POST " RESOURCE ":getIamPolicy",
          get_iam_policy_request, policies_get, needs_to_get_policy, UNKNOWN, ADMIN_READ),
    UNARY(IAM, "SetIamPolicy", "POST " RESOURCE ":setIamPolicy",
          set_iam_policy_request, policies_set, needs_to_set_policy, UNKNOWN, ADMIN_WRITE),
    UNARY(IAM, "TestIamPermissions", "POST " RESOURCE ":testIamPermissions",
          test_iam_permissions_request, policies_test, needs_nothing, UNKNOWN, NONE),
    {0},
};
/* clang-format on */
