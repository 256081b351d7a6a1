/* method.h - what the codecs know of a method. The table itself is in methods.c. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

struct call;

struct method {
    /* gRPC's path is /service/name. */
    const char *service, *name;

    /* REST, as "POST projects/{}/topics/{}:publish", under /v1/. NULL if there is none.
     * The path up to its last {} fills the request's field 1, or that field's own field 1 if it
     * is a message. The body, or for GET and DELETE the query, fills the rest. */
    const char *route;

    const ProtobufCMessageDescriptor *request;

    /* Must end the call, now or later. */
    void (*handle)(struct call *call);

    /* Requests and replies both flow until the call ends. */
    bool streaming;
};
