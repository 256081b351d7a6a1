#include "api/api.h"

#include <inttypes.h>

#include "base/random.h"
#include "model/requests.pb-c.h"
#include "queue/admin.h"

const Empty api_empty = EMPTY__INIT;

bool api_has_auth(const struct api *api)
{
    return api->authenticator.principals != NULL;
}

enum kind api_kind_of(const char *name)
{
    if (name_check(name, KIND_SUBSCRIPTION, &(struct error){0}))
        return KIND_SUBSCRIPTION;
    return name_check(name, KIND_SNAPSHOT, &(struct error){0}) ? KIND_SNAPSHOT : KIND_TOPIC;
}

struct lookup {
    struct call *call;
    const char *name; /* or NULL */
    api_resource_fn *then;
};

static void on_refreshed(void *arg, const struct error *err)
{
    struct lookup *lookup = arg;
    struct call *call = lookup->call;
    struct error missing;
    const struct resource *resource = NULL;
    if (!err && lookup->name &&
        !(resource = catalog_find(call->api->queue->catalog, lookup->name, &missing)))
        err = &missing;
    if (err)
        call_fail(call, err);
    else
        lookup->then(call, resource);
}

static void look_up(struct call *call, const char *name, api_resource_fn *then)
{
    struct lookup *lookup = ARENA_NEW(&call->arena, struct lookup);
    *lookup = (struct lookup){call, name, then};
    catalog_refresh(call->api->queue->catalog, on_refreshed, lookup);
}

void api_with_resource(struct call *call, const char *name, enum kind kind, api_resource_fn *then)
{
    struct error err;
    if (name_check(name, kind, &err))
        look_up(call, name, then);
    else
        call_fail(call, &err);
}

void api_with_known_resource(struct call *call, const char *name, enum kind kind,
                             api_resource_fn *then)
{
    struct error err;
    const struct resource *resource =
        name_check(name, kind, &err) ? catalog_find(call->api->queue->catalog, name, NULL) : NULL;
    if (resource)
        then(call, resource);
    else
        api_with_resource(call, name, kind, then);
}

void api_with_project(struct call *call, const char *name, api_resource_fn *then)
{
    struct error err;
    if (name_check_project(name, &err))
        look_up(call, NULL, then);
    else
        call_fail(call, &err);
}

void api_with_catalog(struct call *call, api_resource_fn *then)
{
    look_up(call, NULL, then);
}

struct editing {
    struct call *call;
    api_plan_fn *plan;
    const void *reply;
};

static bool plan_edit(void *arg, struct edit *edit, struct error *err)
{
    struct editing *editing = arg;
    editing->reply = editing->plan(editing->call, edit, err);
    return editing->reply != NULL;
}

static void on_edited(void *arg, UNUSED int64_t moved, const struct error *err)
{
    struct editing *editing = arg;
    if (err)
        call_fail(editing->call, err);
    else
        call_reply(editing->call, editing->reply);
}

void api_edit(struct call *call, api_plan_fn *plan)
{
    struct editing *editing = ARENA_NEW(&call->arena, struct editing);
    *editing = (struct editing){call, plan, NULL};
    edit_submit(call->api->queue, plan_edit, on_edited, editing);
}

const struct resource *api_find(const struct edit *edit, const char *name, enum kind kind,
                                struct error *err)
{
    return name_check(name, kind, err) ? catalog_find(edit->catalog, name, err) : NULL;
}

const struct resource *api_find_editable(const struct edit *edit, const char *name, enum kind kind,
                                         struct error *err)
{
    const struct resource *resource = api_find(edit, name, kind, err);
    return resource && admin_check_editable(resource->record, err) ? resource : NULL;
}

struct deletion {
    struct call *call;
    enum kind kind;
};

static bool plan_deletion(void *arg, struct edit *edit, struct error *err)
{
    const struct deletion *deletion = arg;
    const NameRequest *request = (NameRequest *)deletion->call->request;
    const struct resource *resource = api_find_editable(edit, request->name, deletion->kind, err);
    return resource && admin_delete(edit, resource, err);
}

static void on_deleted(void *arg, UNUSED int64_t moved, const struct error *err)
{
    api_reply_empty(((struct deletion *)arg)->call, err);
}

void api_delete(struct call *call, enum kind kind)
{
    struct deletion *deletion = ARENA_NEW(&call->arena, struct deletion);
    *deletion = (struct deletion){call, kind};
    edit_submit(call->api->queue, plan_deletion, on_deleted, deletion);
}

bool api_check_unused(const struct edit *edit, const char *name, struct error *err)
{
    return !edit_find(edit, name) ||
           error_set(err, STATUS_ALREADY_EXISTS,
                     "Resource already exists in the project (resource=%s).", name_id(name));
}

char *api_invent_name(const char *beside, enum kind kind, struct arena *arena)
{
    return arena_printf(arena, "projects/%s/%s/auto-%" PRIx64, name_project(beside, arena),
                        kind_collection(kind), random_id());
}

void api_reply_empty(void *call, const struct error *err)
{
    if (err)
        call_fail(call, err);
    else
        call_reply(call, &api_empty);
}
