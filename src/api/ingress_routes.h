/* ingress_routes.h - paths that take plain HTTP requests for a topic, and who may send to each.
 * Pure, and immutable, so threads share it. */
#pragma once

#include "auth/principal.h"
#include "base/address.h"

#define INGRESS_MESSAGE_ID "{message_id}"

struct ingress_reply {
    int status;
    const char *content_type;
    const char *body; /* in which INGRESS_MESSAGE_ID stands for the ID */
};

struct ingress_route {
    const char *path; /* with no / at its end */
    const char *topic;
    char **headers; /* to keep, in lower case */
    size_t header_count;
    const char *ordering_key_header, *idempotency_key_header; /* or "" */
    struct ingress_reply reply;

    /* Beside the principals that may publish to the topic. Logins and sources must both fit. */
    bool is_open;
    struct token_digest *logins; /* of "USER:PASSWORD" in base64 */
    size_t login_count;
    struct address_range *sources;
    size_t source_count;
};

struct ingress_routes {
    struct ingress_route *list;
    size_t count;
};

/* Whether `target`, a path and query, is `path` or something below it. */
bool ingress_path_covers(const char *path, const char *target);

/* The longest that covers `target`, or NULL. */
const struct ingress_route *ingress_routes_find(const struct ingress_routes *routes,
                                                const char *target);

/* Whether it lets the sender in by its own means. `authorization` is NULL if absent. */
bool ingress_route_admits(const struct ingress_route *route, const char *address,
                          const char *authorization);
