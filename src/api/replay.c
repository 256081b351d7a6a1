/* replay.c - the methods that have messages delivered again: Seek and :redrive. */
#include "api/api.h"
#include "api/handlers.h"
#include "base/text.h"
#include "model/filter.h"
#include "model/requests.pb-c.h"
#include "model/times.h"
#include "queue/admin.h"
#include "queue/tasks.h"

#define MOST_REDRIVE_IDS 10000

static const void *plan_seek(struct call *call, struct edit *edit, struct error *err)
{
    const SeekRequest *request = (SeekRequest *)call->request;
    if (!request->time == !request->snapshot[0]) {
        error_set(err, STATUS_INVALID_ARGUMENT, "A seek needs either a time or a snapshot.");
        return NULL;
    }
    const struct resource *subscription =
        api_find(edit, request->subscription, KIND_SUBSCRIPTION, err);
    const struct resource *snapshot = NULL;
    if (!subscription ||
        (!request->time && !(snapshot = api_find(edit, request->snapshot, KIND_SNAPSHOT, err))))
        return NULL;
    bool planned = admin_seek(edit, subscription->record, snapshot ? snapshot->record : NULL,
                              timestamp_micros(request->time), err);
    return planned ? &api_empty : NULL;
}

void replay_seek(struct call *call)
{
    api_edit(call, plan_seek);
}

static bool narrow_redrive(const RedriveRequest *request, struct edit *edit, struct error *err)
{
    Job *job = &edit->job;
    if (request->n_message_ids > MOST_REDRIVE_IDS)
        return error_set(err, STATUS_INVALID_ARGUMENT, "message_ids: at most %d are allowed.",
                         MOST_REDRIVE_IDS);
    job->filter = request->filter;
    job->n_message_ids = request->n_message_ids;
    job->message_ids = ARENA_ARRAY(&edit->arena, uint64_t, job->n_message_ids);
    for (size_t i = 0; i < job->n_message_ids; i++)
        if (!text_parse_decimal(request->message_ids[i], &job->message_ids[i]))
            return error_set(err, STATUS_INVALID_ARGUMENT, "message_ids[%zu] is not a message ID.",
                             i);
    qsort(job->message_ids, job->n_message_ids, sizeof(uint64_t), task_compare_ids);
    return filter_parse(request->filter, &edit->arena, err) != NULL;
}

static bool plan_redrive(void *arg, struct edit *edit, struct error *err)
{
    const RedriveRequest *request = (RedriveRequest *)((struct call *)arg)->request;
    const struct resource *subscription =
        api_find(edit, request->subscription, KIND_SUBSCRIPTION, err);
    if (!subscription || !narrow_redrive(request, edit, err))
        return false;
    const struct resource *source = NULL;
    if (request->dead_letter_subscription[0] &&
        !(source = api_find(edit, request->dead_letter_subscription, KIND_SUBSCRIPTION, err)))
        return false;
    return admin_redrive(edit, subscription->record, source, err);
}

static void on_redriven(void *arg, int64_t moved, const struct error *err)
{
    RedriveResponse reply = REDRIVE_RESPONSE__INIT;
    reply.redriven = moved;
    if (err)
        call_fail(arg, err);
    else
        call_reply(arg, &reply);
}

void replay_redrive(struct call *call)
{
    edit_submit(call->api->queue, plan_redrive, on_redriven, call);
}
