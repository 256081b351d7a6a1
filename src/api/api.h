/* api.h - what one worker's handlers share, and the steps that most of them take. */
#pragma once

#include "api/call.h"
#include "auth/authenticator.h"
#include "model/names.h"
#include "queue/edit.h"

struct embedded_redis;

struct api {
    struct queue *queue;
    const struct embedded_redis *embedded; /* NULL with an external Redis */
    struct pool *pools;                    /* of pulling clients, by subscription */
    int scrapes;                           /* under way */
    bool is_closing;

    const struct egress *egress;
    const struct ingress_routes *ingress;
    struct authenticator authenticator;
    const struct credentials *credentials;
    const char *default_project; /* or NULL */
    bool is_emulator;
    bool takes_any_host; /* even with no authentication */
};

bool api_has_auth(const struct api *api);

/* The kind of a well-formed name. For any other, a kind whose name_check() refuses it. */
enum kind api_kind_of(const char *name);

/* Ends with a row that has no name. */
extern const struct method api_methods[];

/* Each function here that cannot go on fails the call itself. */

/* Checks the name, catches up with the catalog, and goes on with the resource. */
typedef void api_resource_fn(struct call *call, const struct resource *resource);
void api_with_resource(struct call *call, const char *name, enum kind kind, api_resource_fn *then);

/* The same, but catches up only if the name is unknown: for what is harmless when out of date. */
void api_with_known_resource(struct call *call, const char *name, enum kind kind,
                             api_resource_fn *then);

/* The same for "projects/P". `then` gets NULL. */
void api_with_project(struct call *call, const char *name, api_resource_fn *then);

/* Only catches up. `then` gets NULL. */
void api_with_catalog(struct call *call, api_resource_fn *then);

/* Plans the call's edit, and returns its reply in the call's arena, or NULL. May run again. */
typedef const void *api_plan_fn(struct call *call, struct edit *edit, struct error *err);

/* Commits the plan, waits for its job, and replies. */
void api_edit(struct call *call, api_plan_fn *plan);

/* Deletes what the call's NameRequest names. */
void api_delete(struct call *call, enum kind kind);

/* For plans: the resource that has this name, which is checked first. */
const struct resource *api_find(const struct edit *edit, const char *name, enum kind kind,
                                struct error *err);

/* For plans: the same, for one that the API may change. */
const struct resource *api_find_editable(const struct edit *edit, const char *name, enum kind kind,
                                         struct error *err);

/* For plans: fails if the name is taken. */
bool api_check_unused(const struct edit *edit, const char *name, struct error *err);

/* For a create request with no name: one in the project of the resource `beside`. */
char *api_invent_name(const char *beside, enum kind kind, struct arena *arena);

/* A queue_done_fn that ends the call with an empty reply or the error. */
void api_reply_empty(void *call, const struct error *err);

extern const Empty api_empty;
