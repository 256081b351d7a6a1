/* permission.h - Pub/Sub's permissions, and the five roles that bundle them. */
#pragma once

#include <stdint.h>

/*    name                        after "pubsub."                roles below admin */
#define PERMISSIONS(X)                                                     \
    X(TOPICS_CREATE, "topics.create", EDITOR)                              \
    X(TOPICS_GET, "topics.get", EDITOR | VIEWER)                           \
    X(TOPICS_LIST, "topics.list", EDITOR | VIEWER)                         \
    X(TOPICS_UPDATE, "topics.update", EDITOR)                              \
    X(TOPICS_DELETE, "topics.delete", EDITOR)                              \
    X(TOPICS_PUBLISH, "topics.publish", EDITOR | PUBLISHER)                \
    X(TOPICS_ATTACH, "topics.attachSubscription", EDITOR | SUBSCRIBER)     \
    X(TOPICS_DETACH, "topics.detachSubscription", EDITOR)                  \
    X(TOPICS_GET_POLICY, "topics.getIamPolicy", 0)                         \
    X(TOPICS_SET_POLICY, "topics.setIamPolicy", 0)                         \
    X(SUBSCRIPTIONS_CREATE, "subscriptions.create", EDITOR)                \
    X(SUBSCRIPTIONS_GET, "subscriptions.get", EDITOR | VIEWER)             \
    X(SUBSCRIPTIONS_LIST, "subscriptions.list", EDITOR | VIEWER)           \
    X(SUBSCRIPTIONS_UPDATE, "subscriptions.update", EDITOR)                \
    X(SUBSCRIPTIONS_DELETE, "subscriptions.delete", EDITOR)                \
    X(SUBSCRIPTIONS_CONSUME, "subscriptions.consume", EDITOR | SUBSCRIBER) \
    X(SUBSCRIPTIONS_GET_POLICY, "subscriptions.getIamPolicy", 0)           \
    X(SUBSCRIPTIONS_SET_POLICY, "subscriptions.setIamPolicy", 0)           \
    X(SNAPSHOTS_CREATE, "snapshots.create", EDITOR)                        \
    X(SNAPSHOTS_GET, "snapshots.get", EDITOR | VIEWER)                     \
    X(SNAPSHOTS_LIST, "snapshots.list", EDITOR | VIEWER)                   \
    X(SNAPSHOTS_UPDATE, "snapshots.update", EDITOR)                        \
    X(SNAPSHOTS_DELETE, "snapshots.delete", EDITOR)                        \
    X(SNAPSHOTS_SEEK, "snapshots.seek", EDITOR | SUBSCRIBER)               \
    X(SNAPSHOTS_GET_POLICY, "snapshots.getIamPolicy", 0)                   \
    X(SNAPSHOTS_SET_POLICY, "snapshots.setIamPolicy", 0)                   \
    X(SCHEMAS_LIST, "schemas.list", EDITOR | VIEWER)

#define PERMISSION_VALUE(name, text, roles) PERMISSION_##name,
enum permission {
    PERMISSION_UNKNOWN, /* no role has it, so what forgets to name a permission is refused */
    PERMISSIONS(PERMISSION_VALUE)
};

/* One bit for each role. */
typedef uint8_t role_set;

#define ROLE_NAMES "roles/pubsub.publisher, .subscriber, .viewer, .editor and .admin"

/* The empty set if there is no such role. */
role_set role_find(const char *name);

/* The roles that have it. */
role_set permission_roles(enum permission permission);

const char *permission_name(enum permission permission);
enum permission permission_find(const char *name);
