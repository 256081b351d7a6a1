#include "queue/lease.h"

#include "base/memory.h"
#include "base/random.h"
#include "model/wire.h"
#include "queue/janitor.h"
#include "queue/script.h"
#include "queue/settle.h"
#include "telemetry/log.h"

/* A token must fit a Lua number, and 0 is none. */
#define TOKEN_BITS 52

#define UNREADABLE_WAIT (5 * SECOND)

struct taking {
    struct queue *queue;
    struct lease_request request;
    uint64_t slot, token;
    struct lease lease;
    lease_done_fn *done;
    void *arg;
};

static struct redis_command *build(void *arg, struct error *err)
{
    struct taking *taking = arg;
    const struct lease_request *request = &taking->request;
    const struct resource *subscription =
        catalog_attached(taking->queue->catalog, request->subscription, err);
    if (!subscription ||
        (request->messages > 0 && !resource_check_consumer(subscription, request->owner, err)))
        return NULL;
    taking->slot = subscription->record->slot;
    taking->token = random_id() >> (64 - TOKEN_BITS) | 1;
    taking->lease.asked_at = clock_now();

    struct buffer packed = {0};
    pack_number(&packed, (int64_t)taking->token);
    pack_byte(&packed, request->order);
    pack_word(&packed, (uint32_t)MIN(request->messages, LEASE_MOST_MESSAGES));
    pack_number(&packed, (int64_t)request->bytes);
    pack_number(&packed, request->duration);
    pack_byte(&packed, subscription->record->paused);

    struct redis_command *command = script_with_policy(taking->queue, &script_lease, subscription);
    script_add_packed(command, &packed);
    redis_add_text(command, request->owner ? request->owner : "");
    redis_add_text(command, request->dead_owner ? request->dead_owner : "");
    return command;
}

static void log_unreadable(const struct taking *taking, const struct error *err)
{
    static _Thread_local micros quiet_until;
    const struct resource *subscription =
        catalog_get(taking->queue->catalog, taking->request.subscription, NULL);
    if (!subscription || clock_now() < quiet_until)
        return;
    quiet_until = clock_now() + UNREADABLE_WAIT;
    log_error("messages cannot be read", LOG_TEXT("subscription", subscription->record->name),
              LOG_TEXT("error", err->message));
}

/* Gives back, with no attempt counted, those that have no content. Returns how many are left. */
static size_t set_aside_unreadable(struct taking *taking, struct message *messages, size_t count)
{
    struct settlement settlement = {0};
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (messages[i].content)
            messages[kept++] = messages[i];
        else
            settlement_add(&settlement, SETTLE_RELEASE, messages[i].claim, UNREADABLE_WAIT, NULL);
    }
    settlement_send(taking->queue, taking->request.subscription, &settlement, NULL, NULL);
    return kept;
}

static void finish(void *arg, struct message *messages, size_t count, const struct error *err)
{
    struct taking *taking = arg;
    if (err && count > 0) {
        log_unreadable(taking, err);
        count = set_aside_unreadable(taking, messages, count);
        err = count > 0 ? NULL : err;
    }
    taking->lease.messages = messages;
    taking->lease.count = count;
    taking->done(taking->arg, err ? NULL : &taking->lease, err);
    free(taking);
}

static void log_expired(const struct taking *taking, int64_t count)
{
    const struct resource *subscription =
        catalog_get(taking->queue->catalog, taking->request.subscription, NULL);
    if (count > 0 && subscription)
        log_warning("messages dropped at the end of their retention",
                    LOG_TEXT("subscription", subscription->record->name),
                    LOG_NUMBER("count", count));
}

/* A change of settings since the report ends the rest, as it would have for the last owner. */
static void inherit_rest(struct taking *taking, const redisReply *stored, micros reported_at)
{
    const struct resource *subscription =
        catalog_get(taking->queue->catalog, taking->request.subscription, NULL);
    if (!subscription || reported_at <= subscription->record->updated)
        return;
    struct arena arena = {0};
    struct error ignored;
    const Report *report =
        wire_unpack_stored(&report__descriptor, stored->str, stored->len, &arena, &ignored);
    if (report) {
        taking->lease.rest = MAX(report->rest - MAX(taking->lease.now - reported_at, 0), 0);
        taking->lease.rest_reason = report->rest_reason;
    }
    arena_clear(&arena);
}

static void on_leased(void *arg, const redisReply *reply, const struct error *err)
{
    struct taking *taking = arg;
    struct lease *lease = &taking->lease;
    if (err || reply_is(reply, "owned")) {
        lease->other_owner = err ? NULL : reply_text(reply, 1);
        finish(taking, NULL, 0, err);
        return;
    }
    lease->more_in = reply_delay(reply, 2);
    janitor_plan(taking->queue->janitor, taking->request.subscription, reply_delay(reply, 3));
    log_expired(taking, reply_number(reply, 4));
    lease->backlog = reply_number(reply, 5);
    lease->last_used = reply_number(reply, 6);
    lease->now = reply_number(reply, 7);
    inherit_rest(taking, reply_item(reply, 8), reply_number(reply, 9));
    fetch_messages(taking->queue, taking->slot, reply_packed(reply, 1), taking->token,
                   reply_item(reply, 10), finish, taking);
}

void lease_take(struct queue *queue, const struct lease_request *request, lease_done_fn *done,
                void *arg)
{
    struct taking *taking = NEW(struct taking);
    *taking = (struct taking){.queue = queue, .request = *request, .done = done, .arg = arg};
    script_run(queue, REDIS_LANE_WORK, build, on_leased, taking);
}
