#include "queue/publication.h"

#include <inttypes.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/random.h"
#include "model/message.h"
#include "model/times.h"
#include "model/validate.h"
#include "queue/batching.h"
#include "queue/keys.h"
#include "queue/script.h"
#include "queue/seal.h"

#define STAGED_FOR_MS 60000
#define NO_LIMIT (-1)

struct store {
    struct queue *queue;
    struct publication *list;
    void (*done)(void *arg);
    void *arg;

    /* Of the latest try. */
    struct arena arena;
    PubsubMessage **messages;
    Origin **origins;
    uint64_t **ids;
    size_t count;
    Batch *batches;
    size_t batch_count;
    int64_t limit;
    bool redis_is_full;
};

/* A message must not wait for a time by which its retention will have ended. */
static bool check_delays(const struct publication *publication, const struct slot *slot,
                         struct error *err)
{
    for (size_t i = 0; i < publication->count; i++) {
        const PubsubMessage *message = publication->messages[i];
        micros time = batching_delivery_time(message);
        for (const struct resource *each = slot->members; time > 0 && each; each = each->next)
            if (resource_subscribes(each) && time - clock_wall() >= resource_retention(each) &&
                filter_matches(each->filter, message))
                return error_set(err, STATUS_INVALID_ARGUMENT,
                                 "messages[%zu]: " ATTRIBUTE_DELIVER_AT
                                 " is later than the end of a subscription's retention.",
                                 i);
    }
    return true;
}

static void gather_messages(struct store *store, const struct resource *target)
{
    size_t most = 0;
    for (struct publication *each = store->list; each; each = each->next)
        most += each->count;
    store->messages = ARENA_ARRAY(&store->arena, PubsubMessage *, most);
    store->origins = store->list->origins ? ARENA_ARRAY(&store->arena, Origin *, most) : NULL;
    store->ids = ARENA_ARRAY(&store->arena, uint64_t *, most);
    store->count = 0;

    for (struct publication *each = store->list; each; each = each->next) {
        each->refusal.status = STATUS_OK;
        if (!store->origins && !check_delays(each, target->slot, &each->refusal))
            continue;
        for (size_t i = 0; i < each->count; i++) {
            each->ids[i] = 0;
            if (store->origins && target->record->topic &&
                !slot_keeps(target->slot, each->messages[i]))
                continue;
            if (store->origins)
                store->origins[store->count] = each->origins[i];
            store->messages[store->count] = each->messages[i];
            store->ids[store->count++] = &each->ids[i];
        }
    }
}

static void cut_batches(struct store *store)
{
    store->batches = arena_alloc(&store->arena, store->count * sizeof(Batch));
    store->batch_count = 0;
    for (size_t at = 0; at < store->count; at += store->batches[store->batch_count++].n_messages)
        store->batches[store->batch_count] = batching_cut(
            store->messages + at, store->origins ? store->origins + at : NULL, store->count - at);
}

static void on_staged(void *arg, UNUSED const redisReply *reply, const struct error *err)
{
    struct store *store = arg;
    store->redis_is_full |= err && err->status == STATUS_RESOURCE_EXHAUSTED;
}

/* Returns the payload's size. */
static size_t stage(struct store *store, uint64_t slot, const char *key, const Batch *batch)
{
    const struct keyring *keyring = store->queue->keyring;
    size_t size = seal_size(keyring, batch);
    struct redis_command *command =
        store->origins ? redis_script_command(&script_stage, 1) : redis_command("SET");
    redis_add_text(command, key);
    seal_pack(keyring, slot, batch, redis_add_room(command, size));
    if (!store->origins)
        redis_add_text(command, "PX");
    redis_add_number(command, STAGED_FOR_MS);
    redis_send(store->queue->redis, REDIS_LANE_PUBLISH, command, on_staged, store);
    return size;
}

static void add_subscription(struct redis_command *command, const struct store *store,
                             const struct resource *subscription, const struct filter *filter,
                             struct buffer *scratch)
{
    uint32_t any = 0;
    scratch->size = 0;
    buffer_reserve(scratch, ID_LENGTH);
    scratch->size = ID_LENGTH;
    for (size_t i = 0; i < store->batch_count; i++) {
        uint32_t mask = filter ? batching_match(&store->batches[i], filter) : UINT32_MAX;
        pack_word(scratch, mask);
        any |= mask;
    }
    if (any) {
        memcpy(scratch->data, id_text(subscription->record->id).text, ID_LENGTH);
        redis_add(command, scratch->data, scratch->size);
    }
}

static void add_settings(struct redis_command *command, struct store *store, const Topic *topic)
{
    const TopicDelivery *delivery = topic ? topic->delivery : NULL;
    micros window = delivery ? duration_micros(delivery->idempotency_window) : 0;
    store->limit = store->origins ? NO_LIMIT : delivery ? delivery->max_backlog_bytes : 0;
    redis_add_number(command, store->limit);
    redis_add_number(command,
                     howmany(window > 0 ? window : DEFAULT_IDEMPOTENCY_WINDOW, MILLISECOND));
}

static struct redis_command *build(void *arg, struct error *err)
{
    struct store *store = arg;
    const struct catalog *catalog = store->queue->catalog;
    const struct resource *target = catalog_find(catalog, store->list->target, err);
    uint64_t audience = target && target->record->subscription ? target->record->id : 0;
    if (!target || (audience && !catalog_attached(catalog, audience, err)))
        return NULL;
    arena_clear(&store->arena);
    gather_messages(store, target);
    cut_batches(store);

    uint64_t slot = target->record->slot;
    const char *staged =
        arena_printf(&store->arena, "%s%" PRIx64 ":", slot_key(slot, "staged:").text, random_id());
    struct redis_command *command = script_in_slot(store->queue, &script_publish, slot);
    redis_add_text(command, staged);
    add_settings(command, store, target->record->topic);
    redis_add_number(command, (int64_t)store->batch_count);

    struct buffer scratch = {0};
    for (size_t i = 0; i < store->batch_count; i++) {
        scratch.size = 0;
        buffer_printf(&scratch, "%s%zu", staged, i + 1);
        size_t size = stage(store, slot, buffer_text(&scratch), &store->batches[i]);
        scratch.size = 0;
        batching_describe(&store->batches[i], size, audience, store->queue->keyring, &scratch);
        redis_add(command, scratch.data, scratch.size);
    }
    if (audience)
        add_subscription(command, store, target, NULL, &scratch);
    for (const struct resource *each = target->slot->members; each && !audience; each = each->next)
        if (resource_subscribes(each))
            add_subscription(command, store, each, each->filter, &scratch);
    buffer_clear(&scratch);
    return command;
}

static void explain_refusal(const struct store *store, const redisReply *reply, struct error *err)
{
    const char *topic = store->list->target;
    if (reply_is(reply, "over_limit"))
        error_set(err, STATUS_RESOURCE_EXHAUSTED,
                  "The backlog of %s would pass its delivery.max_backlog_bytes of %" PRId64
                  ". Try again when it has drained.",
                  topic, store->limit);
    else if (reply_is(reply, "over_share"))
        error_set(err, STATUS_RESOURCE_EXHAUSTED,
                  "The backlog of %s has taken its share of Redis's memory. Try again when it has "
                  "drained.",
                  topic);
    else if (store->redis_is_full)
        error_set(err, STATUS_RESOURCE_EXHAUSTED,
                  "Redis is out of memory. Try again when backlogs have drained.");
    else
        error_set(err, STATUS_UNAVAILABLE, "Redis did not take the messages. Try again.");
}

static void hand_out_ids(const struct store *store, const redisReply *reply)
{
    uint64_t first = (uint64_t)reply_number(reply, 1);
    for (size_t i = 0; i < store->count; i++)
        *store->ids[i] = first + i;
    const redisReply *duplicates = reply_item(reply, 2);
    for (size_t i = 0; i < duplicates->elements; i += 2)
        *store->ids[reply_number(duplicates, i)] = (uint64_t)reply_number(duplicates, i + 1);
}

static void on_stored(void *arg, const redisReply *reply, const struct error *err)
{
    struct store *store = arg;
    struct error refusal;
    if (!err && reply_is(reply, "ok")) {
        hand_out_ids(store, reply);
    } else if (!err) {
        explain_refusal(store, reply, &refusal);
        err = &refusal;
    }

    struct publication *each, *next;
    DL_FOREACH_SAFE(store->list, each, next)
        each->done(each->arg, each->refusal.status != STATUS_OK ? &each->refusal : err);
    store->done(store->arg);
    arena_clear(&store->arena);
    free(store);
}

void publication_store(struct queue *queue, struct publication *list, void (*done)(void *arg),
                       void *arg)
{
    struct store *store = NEW(struct store);
    *store = (struct store){.queue = queue, .list = list, .done = done, .arg = arg};
    script_run(queue, REDIS_LANE_PUBLISH, build, on_stored, store);
}
