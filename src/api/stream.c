/* stream.c - StreamingPull. What a stream was sent stays leased when it ends, since its client may
 * still ack it. */
#include "api/acks.h"
#include "api/handlers.h"
#include "api/pool.h"
#include "base/memory.h"
#include "base/timer.h"
#include "queue/batching.h"
#include "queue/holdings.h"

/* Before a check of what is outstanding, so that a client that acks one at a time cannot keep Redis
 * busy with them. */
#define REST_PER_HELD_MESSAGE ((micros)2)

/* With a large limit, what has been settled is still forgotten in good time. */
#define CHECK_AT_MESSAGES 10000

#define MOST_UNSETTLED_REQUESTS 1024

struct stream {
    struct subscriber subscriber;
    struct queue *queue;
    struct call *call; /* NULL once ended */
    uint64_t subscription;
    bool is_ordered, is_half_closed;
    int32_t ack_deadline_seconds;
    int pending; /* callbacks that will come */

    size_t most_messages, most_bytes; /* SIZE_MAX for no limit */
    struct holdings holdings;
    struct timer *check;
    bool is_checking, may_have_shrunk;

    struct settlement unsent; /* waits only until the subscription has been found */
};

static struct stream *stream_of(struct subscriber *subscriber)
{
    return CONTAINER_OF(subscriber, struct stream, subscriber);
}

/* Ends the call if there is an error or the client is done, and frees the stream when it can. */
static void conclude(struct stream *stream, const struct error *err)
{
    if (stream->call && (err || (stream->is_half_closed && stream->pending == 0))) {
        if (stream->subscriber.pool)
            pool_leave(&stream->subscriber);
        if (err)
            call_fail(stream->call, err);
        else
            call_reply(stream->call, NULL);
        stream->call = NULL;
        timer_set(stream->check, NEVER);
    }
    if (stream->call || stream->pending > 0)
        return;
    timer_free(stream->check);
    holdings_clear(&stream->holdings);
    settlement_clear(&stream->unsent);
    free(stream);
}

static void on_settled(void *arg, const struct error *err)
{
    struct stream *stream = arg;
    stream->pending--;
    conclude(stream, err);
}

static void send_response(struct stream *stream, ReceivedMessage **messages, size_t count)
{
    SubscriptionProperties properties = SUBSCRIPTION_PROPERTIES__INIT;
    properties.message_ordering_enabled = stream->is_ordered;
    StreamingPullResponse response = STREAMING_PULL_RESPONSE__INIT;
    response.received_messages = messages;
    response.n_received_messages = count;
    response.subscription_properties = stream->subscription ? &properties : NULL;
    call_send(stream->call, &response);
}

/* What it holds matters only once that is a good part of what it may. */
static void plan_check(struct stream *stream)
{
    const struct holdings *holdings = &stream->holdings;
    if (stream->may_have_shrunk && !stream->is_checking &&
        (holdings->messages > MIN(stream->most_messages / 2, CHECK_AT_MESSAGES) ||
         holdings->bytes > stream->most_bytes / 2))
        timer_set_sooner(stream->check, (micros)holdings->messages * REST_PER_HELD_MESSAGE);
}

static void on_checked(void *arg, const struct error *err)
{
    struct stream *stream = arg;
    stream->is_checking = false;
    if (stream->call && !err) {
        plan_check(stream);
        pool_offer(&stream->subscriber);
    }
    on_settled(stream, err);
}

static void check(void *arg)
{
    struct stream *stream = arg;
    stream->is_checking = true;
    stream->may_have_shrunk = false;
    stream->pending++;
    holdings_check(stream->queue, stream->subscription, &stream->holdings, on_checked, stream);
}

static void stirred(struct subscriber *subscriber)
{
    struct stream *stream = stream_of(subscriber);
    stream->may_have_shrunk = true;
    plan_check(stream);
}

static void appetite(struct subscriber *subscriber, struct lease_request *request)
{
    struct stream *stream = stream_of(subscriber);
    if (!call_has_room(stream->call))
        return;
    request->messages =
        stream->most_messages - MIN(stream->holdings.messages, stream->most_messages);
    request->bytes = stream->most_bytes - MIN(stream->holdings.bytes, stream->most_bytes);
    request->duration = stream->ack_deadline_seconds * SECOND;
}

static void deliver(struct subscriber *subscriber, const struct delivery *delivery)
{
    struct stream *stream = stream_of(subscriber);
    if (delivery->count == 0)
        return;
    send_response(stream, delivery->received, delivery->count);
    if (stream->most_messages == SIZE_MAX && stream->most_bytes == SIZE_MAX)
        return;
    for (size_t i = 0; i < delivery->count; i++)
        holdings_add(&stream->holdings, delivery->messages[i].claim,
                     batching_size(delivery->messages[i].content));
    stirred(subscriber);
}

static void fail(struct subscriber *subscriber, const struct error *err)
{
    conclude(stream_of(subscriber), err);
}

static const struct subscriber_type stream_type = {appetite, deliver, fail, stirred};

static void send_settlement(struct stream *stream)
{
    if (stream->unsent.count == 0 || !stream->subscription)
        return;
    stream->pending++;
    settlement_send(stream->queue, stream->subscription, &stream->unsent, on_settled, stream);
}

/* What both the first request and later ones may carry. */
static bool take_request(struct stream *stream, const StreamingPullRequest *request,
                         struct error *err)
{
    int32_t deadline = request->stream_ack_deadline_seconds;
    if (deadline < 0 || deadline > LONGEST_ACK_DEADLINE ||
        (deadline == 0 && !stream->ack_deadline_seconds))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "stream_ack_deadline_seconds must be 1 to %d.", LONGEST_ACK_DEADLINE);
    if (request->n_modify_deadline_seconds != request->n_modify_deadline_ack_ids)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "modify_deadline_seconds and modify_deadline_ack_ids differ in length.");
    if (stream->pending > MOST_UNSETTLED_REQUESTS)
        return error_set(err, STATUS_RESOURCE_EXHAUSTED,
                         "Requests come faster than Redis settles them.");
    if (deadline > 0)
        stream->ack_deadline_seconds = deadline;

    for (size_t i = 0; i < request->n_ack_ids; i++)
        if (!acks_add(&stream->unsent, request->ack_ids[i], err))
            return false;
    for (size_t i = 0; i < request->n_modify_deadline_ack_ids; i++)
        if (!acks_add_deadline(&stream->unsent, request->modify_deadline_ack_ids[i],
                               request->modify_deadline_seconds[i], err))
            return false;
    send_settlement(stream);
    return true;
}

static void on_received(void *arg, ProtobufCMessage *message)
{
    struct stream *stream = arg;
    const StreamingPullRequest *request = (StreamingPullRequest *)message;
    struct error err;
    if (request->subscription[0] || request->max_outstanding_messages ||
        request->max_outstanding_bytes || request->protocol_version) {
        error_set(&err, STATUS_INVALID_ARGUMENT,
                  "subscription, max_outstanding_messages, max_outstanding_bytes and "
                  "protocol_version belong in a stream's first request only.");
        conclude(stream, &err);
    } else if (!take_request(stream, request, &err)) {
        conclude(stream, &err);
    } else if (request->n_ack_ids + request->n_modify_deadline_ack_ids == 0 &&
               call_has_room(stream->call)) {
        send_response(stream, NULL, 0); /* a client that hears nothing to its ping reconnects */
    }
}

static void on_cancelled(void *arg)
{
    conclude(arg, &(struct error){STATUS_CANCELLED, "The client has gone."});
}

static void on_half_closed(void *arg)
{
    struct stream *stream = arg;
    stream->is_half_closed = true;
    conclude(stream, NULL);
}

static void on_drained(void *arg)
{
    struct stream *stream = arg;
    if (stream->subscriber.pool)
        pool_offer(&stream->subscriber);
}

static const struct call_watcher stream_watcher = {on_cancelled, on_received, on_half_closed,
                                                   on_drained};

static bool join(struct stream *stream, struct error *err)
{
    struct call *call = stream->call;
    const char *name = ((StreamingPullRequest *)call->request)->subscription;
    const struct resource *subscription = catalog_find(stream->queue->catalog, name, err);
    if (!subscription || !pool_join(call->api, subscription, &stream->subscriber, err))
        return false;
    stream->subscription = subscription->record->id;
    stream->is_ordered = subscription->record->subscription->enable_message_ordering;
    send_settlement(stream);
    return true;
}

static void on_refreshed(void *arg, const struct error *err)
{
    struct stream *stream = arg;
    struct error refusal;
    on_settled(stream, err || !stream->call || join(stream, &refusal) ? err : &refusal);
}

void stream_pull(struct call *call)
{
    const StreamingPullRequest *request = (StreamingPullRequest *)call->request;
    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){
        .subscriber.type = &stream_type,
        .queue = call->api->queue,
        .call = call,
        .most_messages = request->max_outstanding_messages > 0
                             ? (size_t)request->max_outstanding_messages
                             : SIZE_MAX,
        .most_bytes =
            request->max_outstanding_bytes > 0 ? (size_t)request->max_outstanding_bytes : SIZE_MAX,
        .check = timer_new(call->api->queue->base, check, stream),
    };
    call->watcher = &stream_watcher;
    call->watcher_arg = stream;

    struct error err;
    if (!name_check(request->subscription, KIND_SUBSCRIPTION, &err) ||
        !take_request(stream, request, &err)) {
        conclude(stream, &err);
        return;
    }
    stream->pending++;
    catalog_refresh(stream->queue->catalog, on_refreshed, stream);
}
