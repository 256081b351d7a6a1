/* snapshots.c - the methods that manage snapshots. */
#include "api/handlers.h"
#include "api/page.h"
#include "api/view.h"
#include "model/mask.h"
#include "model/requests.pb-c.h"
#include "model/validate.h"
#include "model/wire.h"
#include "queue/admin.h"
#include "queue/backlog.h"

struct creation {
    struct call *call;
    uint64_t subscription;
    micros oldest;
    const Snapshot *reply;
};

static bool plan_create(void *arg, struct edit *edit, struct error *err)
{
    struct creation *creation = arg;
    const CreateSnapshotRequest *request = (CreateSnapshotRequest *)creation->call->request;
    const struct resource *subscription = catalog_get(edit->catalog, creation->subscription, err);
    if (!subscription || !api_check_unused(edit, request->name, err))
        return false;

    Snapshot *snapshot = wire_new(&snapshot__descriptor, &edit->arena);
    snapshot->name = request->name;
    snapshot->labels = request->labels;
    snapshot->n_labels = request->n_labels;
    const Record *record =
        admin_create_snapshot(edit, subscription, snapshot, creation->oldest, err);
    if (record)
        creation->reply = view_snapshot(record, edit->catalog, &creation->call->arena);
    return record != NULL;
}

static void on_created(void *arg, UNUSED int64_t moved, const struct error *err)
{
    struct creation *creation = arg;
    if (err)
        call_fail(creation->call, err);
    else
        call_reply(creation->call, creation->reply);
}

/* A snapshot's lifetime counts from its oldest message. */
static void on_backlog(void *arg, const struct backlog *backlog, const struct error *err)
{
    struct creation *creation = arg;
    if (err) {
        call_fail(creation->call, err);
        return;
    }
    creation->oldest = backlog->oldest;
    edit_submit(creation->call->api->queue, plan_create, on_created, creation);
}

static void create_from(struct call *call, const struct resource *subscription)
{
    CreateSnapshotRequest *request = (CreateSnapshotRequest *)call->request;
    struct error err;
    if (!request->name[0])
        request->name = api_invent_name(request->subscription, KIND_SNAPSHOT, &call->arena);
    if (request->n_tags > 0) {
        call_refuse(call, STATUS_INVALID_ARGUMENT, "tags: Penstock does not support this setting.");
    } else if (!name_check(request->name, KIND_SNAPSHOT, &err) ||
               !validate_labels(request->labels, request->n_labels, &err)) {
        call_fail(call, &err);
    } else {
        struct creation *creation = ARENA_NEW(&call->arena, struct creation);
        *creation = (struct creation){.call = call, .subscription = subscription->record->id};
        backlog_read(call->api->queue, subscription, 0, on_backlog, creation);
    }
}

void snapshots_create(struct call *call)
{
    const CreateSnapshotRequest *request = (CreateSnapshotRequest *)call->request;
    api_with_resource(call, request->subscription, KIND_SUBSCRIPTION, create_from);
}

static void reply_snapshot(struct call *call, const struct resource *snapshot)
{
    call_reply(call, view_snapshot(snapshot->record, call->api->queue->catalog, &call->arena));
}

void snapshots_get(struct call *call)
{
    api_with_resource(call, ((NameRequest *)call->request)->name, KIND_SNAPSHOT, reply_snapshot);
}

static const void *plan_update(struct call *call, struct edit *edit, struct error *err)
{
    const UpdateSnapshotRequest *request = (UpdateSnapshotRequest *)call->request;
    const struct resource *old =
        api_find(edit, request->snapshot ? request->snapshot->name : "", KIND_SNAPSHOT, err);
    if (!old)
        return NULL;
    const Record *record = edit_change(edit, old->record);
    Snapshot *snapshot = record->snapshot;
    if (!mask_apply(&snapshot->base, &request->snapshot->base, request->update_mask, &edit->arena,
                    err) ||
        !validate_labels(snapshot->labels, snapshot->n_labels, err))
        return NULL;
    return view_snapshot(record, edit->catalog, &call->arena);
}

void snapshots_update(struct call *call)
{
    api_edit(call, plan_update);
}

void snapshots_delete(struct call *call)
{
    api_delete(call, KIND_SNAPSHOT);
}

static void reply_snapshots(struct call *call, UNUSED const struct resource *none)
{
    struct page page;
    if (!page_select(call, KIND_SNAPSHOT, NULL, &page))
        return;
    ListSnapshotsResponse reply = LIST_SNAPSHOTS_RESPONSE__INIT;
    reply.snapshots = ARENA_ARRAY(&call->arena, Snapshot *, page.count);
    reply.n_snapshots = page.count;
    for (size_t i = 0; i < page.count; i++)
        reply.snapshots[i] =
            view_snapshot(page.resources[i]->record, call->api->queue->catalog, &call->arena);
    reply.next_page_token = page.next_token;
    call_reply(call, &reply);
}

void snapshots_list(struct call *call)
{
    api_with_project(call, ((ListRequest *)call->request)->parent, reply_snapshots);
}
