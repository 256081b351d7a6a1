/* pull.c - Pull: one reply, as soon as there is anything to put in it. */
#include "api/handlers.h"
#include "api/pool.h"
#include "base/timer.h"
#include "model/validate.h"

struct poll {
    struct subscriber subscriber;
    struct call *call;
    micros ack_deadline;
    struct timer *patience;
};

static struct poll *poll_of(struct subscriber *subscriber)
{
    return CONTAINER_OF(subscriber, struct poll, subscriber);
}

static struct call *stop(struct poll *poll)
{
    pool_leave(&poll->subscriber);
    timer_free(poll->patience);
    return poll->call;
}

static void reply_nothing(void *arg)
{
    call_reply(stop(arg), &(PullResponse)PULL_RESPONSE__INIT);
}

static void appetite(struct subscriber *subscriber, struct lease_request *request)
{
    struct poll *poll = poll_of(subscriber);
    request->messages = (size_t)((PullRequest *)poll->call->request)->max_messages;
    request->bytes = SIZE_MAX;
    request->duration = poll->ack_deadline;
}

static void deliver(struct subscriber *subscriber, const struct delivery *delivery)
{
    struct poll *poll = poll_of(subscriber);
    subscriber->is_owed_a_try = delivery->more;
    bool may_wait = !((PullRequest *)poll->call->request)->return_immediately;
    if (delivery->count == 0 && (may_wait || delivery->more))
        return;
    PullResponse reply = PULL_RESPONSE__INIT;
    reply.received_messages = delivery->received;
    reply.n_received_messages = delivery->count;
    call_reply(stop(poll), &reply);
}

static void fail(struct subscriber *subscriber, const struct error *err)
{
    call_fail(stop(poll_of(subscriber)), err);
}

static const struct subscriber_type poll_type = {appetite, deliver, fail, NULL};
static const struct call_watcher poll_watcher = {.cancelled = reply_nothing};

static void start(struct call *call, const struct resource *subscription)
{
    struct poll *poll = ARENA_NEW(&call->arena, struct poll);
    poll->subscriber.type = &poll_type;
    poll->call = call;
    poll->ack_deadline = subscription->record->subscription->ack_deadline_seconds * SECOND;

    struct error err = {STATUS_CANCELLED, "The client has gone."};
    if (call->cancelled || !pool_join(call->api, subscription, &poll->subscriber, &err)) {
        call_fail(call, &err);
        return;
    }
    call->watcher = &poll_watcher;
    call->watcher_arg = poll;

    /* An empty reply in time serves the client better than DEADLINE_EXCEEDED. */
    poll->patience = timer_new(call->api->queue->base, reply_nothing, poll);
    timer_set(poll->patience, MIN(LONGEST_PULL_WAIT, (call->deadline - clock_now()) / 10 * 9));
}

void pull(struct call *call)
{
    const PullRequest *request = (PullRequest *)call->request;
    if (request->max_messages <= 0)
        call_refuse(call, STATUS_INVALID_ARGUMENT, "max_messages must be greater than 0.");
    else
        api_with_resource(call, request->subscription, KIND_SUBSCRIPTION, start);
}
