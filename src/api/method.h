/* method.h - what the codecs know of a method. The table itself is in methods.c. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "api/needs.h"

struct method {
    /* gRPC's path is /service/name. A NULL service means REST only. The name "*" stands for
     * every method of its service that has no row of its own. */
    const char *service, *name;

    /* REST, as "POST projects/{}/topics/{}:publish", under /v1/. NULL if there is none.
     * The path up to its last {} fills the request's field 1, or that field's own field 1 if it
     * is a message. The body and the query fill the rest.
     * The verb "*" matches any verb, and a final "**" whatever is left of the path, even nothing:
     * "* projects/{}/schemas**". The first row that matches wins. */
    const char *route;

    /* If NULL, the request is not read: the handler runs at once, to refuse the call. */
    const ProtobufCMessageDescriptor *request;

    /* Must end the call, now or later. */
    void (*handle)(struct call *call);

    /* Requests and replies both flow until the call ends. The handler runs on the first request,
     * and sets the call's watcher before it returns. */
    bool streaming;

    /* Who may call: the rule says where `permission` is needed, and what else is. */
    needs_fn *needs;
    enum permission permission;
    enum audit_type audit;
};
