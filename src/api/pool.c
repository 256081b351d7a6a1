#include "api/pool.h"

#include <utlist.h>

#include "api/ack_id.h"
#include "base/memory.h"
#include "base/timer.h"
#include "model/times.h"
#include "model/validate.h"
#include "queue/batching.h"
#include "queue/metering.h"
#include "queue/settle.h"

/* Many gRPC clients refuse a reply past 4 MiB, unless told otherwise. */
#define REPLY_BYTES (3 * MIB)

/* The safety net for a lost hint. It also shows that the subscription is in use. */
#define LONGEST_REST (10 * SECOND)

struct pool {
    struct api *api;
    uint64_t subscription;
    struct subscriber *subscribers;
    struct timer *pump;
    micros more_at, rest_until;
    bool is_leasing, was_stirred;
    struct subscriber *leasing_for; /* NULL if it has left */
    UT_hash_handle hh;
};

static const struct error shutting_down = {STATUS_UNAVAILABLE, "The gateway is shutting down."};

static bool check_pulls(const struct catalog *catalog, uint64_t id, struct error *err)
{
    const struct resource *subscription = catalog_attached(catalog, id, err);
    return subscription && resource_check_consumer(subscription, false, err);
}

static void fail_all(struct pool *pool, const struct error *err)
{
    while (pool->subscribers)
        pool->subscribers->type->fail(pool->subscribers, err);
}

static void give_back(struct pool *pool, const struct message *messages, size_t count)
{
    struct settlement settlement = {0};
    for (size_t i = 0; i < count; i++)
        settlement_add(&settlement, SETTLE_RELEASE, messages[i].claim, 0, NULL);
    if (count > 0)
        settlement_send(pool->api->queue, pool->subscription, &settlement, NULL, NULL);
}

/* A lease knows sizes only as batches' averages, so it may hold more than a reply should. */
static size_t count_that_fits(const struct lease *lease)
{
    size_t count = 0, bytes = 0;
    while (count < lease->count &&
           ((bytes += batching_size(lease->messages[count].content)) <= REPLY_BYTES + BATCH_BYTES ||
            count == 0))
        count++;
    return count;
}

static void deliver(struct subscriber *subscriber, const Subscription *subscription,
                    const struct lease *lease, size_t count)
{
    struct arena arena = {0};
    ReceivedMessage **received = ARENA_ARRAY(&arena, ReceivedMessage *, count);
    for (size_t i = 0; i < count; i++) {
        const struct message *message = &lease->messages[i];
        received[i] = arena_alloc(&arena, sizeof(ReceivedMessage));
        received_message__init(received[i]);
        received[i]->ack_id = ack_id_format(message->claim, &arena);
        received[i]->message = message_view(message, &arena);
        if (subscription->dead_letter_policy)
            received[i]->delivery_attempt = message->failures + 1;
    }
    subscriber->type->deliver(subscriber, &(struct delivery){subscription, lease->messages,
                                                             received, count, lease->more_in == 0});
    arena_clear(&arena);
}

static void count_sent(struct meter *meter, const struct message *messages, size_t count)
{
    micros now = clock_redis();
    meter_count(meter, METRIC_SENT, NO_LABELS, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        if (messages[i].failures == 0)
            meter_observe(meter, METRIC_DELIVERY_LATENCY, now - (micros)messages[i].id);
}

static void on_leased(void *arg, const struct lease *lease, const struct error *err)
{
    struct pool *pool = arg;
    struct subscriber *subscriber = pool->leasing_for;
    pool->is_leasing = false;
    pool->leasing_for = NULL;
    timer_soon(pool->pump);
    if (err) {
        fail_all(pool, err);
        return;
    }
    if (!pool->was_stirred)
        pool->more_at = lease->more_in == NEVER ? NEVER : clock_now() + lease->more_in;

    const struct resource *resource =
        catalog_get(pool->api->queue->catalog, pool->subscription, NULL);
    size_t count = subscriber && resource ? count_that_fits(lease) : 0;
    if (count < lease->count)
        give_back(pool, lease->messages + count, lease->count - count);
    if (count > 0)
        count_sent(metering_of(pool->api->queue, resource), lease->messages, count);
    if (subscriber && resource)
        deliver(subscriber, resource->record->subscription, lease, count);
}

static bool serve(struct pool *pool, struct subscriber *subscriber)
{
    struct lease_request request = {.subscription = pool->subscription};
    subscriber->type->appetite(subscriber, &request);
    if (request.messages == 0 || request.bytes == 0)
        return false;
    request.bytes = MIN(request.bytes, REPLY_BYTES);

    DL_DELETE(pool->subscribers, subscriber);
    DL_APPEND(pool->subscribers, subscriber);
    subscriber->is_owed_a_try = false;
    pool->leasing_for = subscriber;
    pool->is_leasing = true;
    pool->was_stirred = false;
    lease_take(pool->api->queue, &request, on_leased, pool);
    return true;
}

static void stir(struct pool *pool)
{
    pool->more_at = 0;
    pool->was_stirred = true;
    for (struct subscriber *each = pool->subscribers; each; each = each->next)
        if (each->type->stirred)
            each->type->stirred(each);
}

static micros longest_rest(const struct pool *pool)
{
    const struct resource *resource =
        catalog_get(pool->api->queue->catalog, pool->subscription, NULL);
    const ExpirationPolicy *policy = resource->record->subscription->expiration_policy;
    return policy && policy->ttl ? MIN(duration_micros(policy->ttl) / 3, LONGEST_REST)
                                 : LONGEST_REST;
}

static void pool_free(struct pool *pool)
{
    HASH_DEL(pool->api->pools, pool);
    timer_free(pool->pump);
    free(pool);
}

static void pump(void *arg)
{
    struct pool *pool = arg;
    struct error err;
    if (!check_pulls(pool->api->queue->catalog, pool->subscription, &err))
        fail_all(pool, &err);
    if (pool->is_leasing)
        return;
    if (!pool->subscribers) {
        pool_free(pool);
        return;
    }

    micros now = clock_now();
    if (now >= pool->rest_until) {
        pool->rest_until = now + longest_rest(pool);
        stir(pool);
    }
    for (struct subscriber *each = pool->subscribers; each; each = each->next)
        if ((now >= pool->more_at || each->is_owed_a_try) && serve(pool, each))
            return;
    timer_set(pool->pump,
              (now < pool->more_at ? MIN(pool->more_at, pool->rest_until) : pool->rest_until) -
                  now);
}

static struct pool *find(const struct api *api, uint64_t subscription)
{
    struct pool *pool;
    HASH_FIND(hh, api->pools, &subscription, sizeof subscription, pool);
    return pool;
}

bool pool_join(struct api *api, const struct resource *subscription, struct subscriber *subscriber,
               struct error *err)
{
    uint64_t id = subscription->record->id;
    if (api->is_closing)
        return error_set(err, shutting_down.status, "%s", shutting_down.message);
    if (!check_pulls(api->queue->catalog, id, err))
        return false;

    struct pool *pool = find(api, id);
    if (!pool) {
        pool = NEW(struct pool);
        pool->api = api;
        pool->subscription = id;
        pool->pump = timer_new(api->queue->base, pump, pool);
        HASH_ADD(hh, api->pools, subscription, sizeof id, pool);
    }
    subscriber->pool = pool;
    subscriber->is_owed_a_try = true;
    DL_APPEND(pool->subscribers, subscriber);
    timer_soon(pool->pump);
    return true;
}

void pool_leave(struct subscriber *subscriber)
{
    struct pool *pool = subscriber->pool;
    if (pool->leasing_for == subscriber)
        pool->leasing_for = NULL;
    DL_DELETE(pool->subscribers, subscriber);
    subscriber->pool = NULL;
    timer_soon(pool->pump);
}

void pool_offer(struct subscriber *subscriber)
{
    timer_soon(subscriber->pool->pump);
}

void pool_stir(struct api *api, uint64_t subscription)
{
    struct pool *pool = find(api, subscription);
    if (pool) {
        stir(pool);
        timer_soon(pool->pump);
    }
}

void pool_close_all(struct api *api)
{
    api->is_closing = true;
    for (struct pool *pool = api->pools; pool; pool = pool->hh.next)
        fail_all(pool, &shutting_down);
}

void pool_free_all(struct api *api)
{
    struct pool *pool, *next;
    HASH_ITER(hh, api->pools, pool, next)
        pool_free(pool);
}
