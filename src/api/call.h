/* call.h - one call of a method, whichever protocol brought it.
 *
 * A call lives until its handler ends it, with call_reply() or call_fail(), even if the client
 * has gone. So a handler that waits for Redis need not watch for that. */
#pragma once

#include "api/method.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"

struct api;

/* For handlers that wait long or stream. Each may be NULL and may end the call. None runs from
 * inside a call_*() function, or after the call has ended. */
struct call_watcher {
    /* The client has gone, its deadline has passed or its stream is broken. */
    void (*cancelled)(void *arg);
    /* A streaming call's later request, valid during the callback. */
    void (*received)(void *arg, ProtobufCMessage *request);
    /* The client will send no more requests. */
    void (*half_closed)(void *arg);
    /* call_has_room() is true again. */
    void (*drained)(void *arg);
};

/* For access.c. All of it is in the call's arena, and any text may be NULL. */
struct call_access {
    const char *principal, *address, *user_agent;
    struct needs needs;
    const char *request;
};

struct call {
    const struct method *method;
    const char *asked; /* the method's name; for "*", gRPC's method or REST's verb and path */
    struct api *api;
    struct arena arena;        /* freed when the call ends */
    ProtobufCMessage *request; /* in the arena; of a stream, the first */
    micros deadline;           /* on clock_now(), or NEVER */
    bool cancelled;
    struct call_access access;

    const struct call_watcher *watcher; /* set by the handler */
    void *watcher_arg;
};

/* Sends `reply`, a protobuf-c message, and ends the call. A stream may pass NULL. */
void call_reply(struct call *call, const void *reply);

/* Ends the call with an error. */
void call_fail(struct call *call, const struct error *err);

/* The same, making the error. */
void call_refuse(struct call *call, enum status status, const char *format, ...) PRINTF_LIKE(3, 4);

/* Sends one reply of a stream. */
void call_send(struct call *call, const void *reply);

/* False while earlier replies of a stream wait for the client to read them. */
bool call_has_room(const struct call *call);
