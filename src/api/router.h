/* router.h - decides what a request is: a health check, public keys, the console, a scrape,
 * or a call by REST, gRPC or ingress. */
#pragma once

#include "api/method.h"
#include "base/error.h"

struct api;
struct event_base;
struct exchange;
struct router;

struct router_options {
    const struct method *methods; /* ends with a row that has no name */
    struct api *api;

    /* Answers /readyz. */
    bool (*ready)(void *arg, struct error *why);
    void *ready_arg;
};

/* Borrows `base` and all that `options` points to. */
struct router *router_new(struct event_base *base, const struct router_options *options);

/* Takes a request whose head has come. It answers at once, or starts a call to read the body. */
void router_open(struct router *router, struct exchange *exchange);

/* From now on, new calls are refused with UNAVAILABLE. */
void router_drain(struct router *router);

/* Every exchange must be over. Calls that handlers still hold stay valid. */
void router_free(struct router *router);
