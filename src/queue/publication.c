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

/* A script writes a record for each batch and subscription. Past these many, the messages are
 * stored in several, so that a wide topic does not hold Redis. */
#define SLICE_RECORDS 2000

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

/* No wait would let in a publish that is larger than the whole limit. */
static bool check_fits(const struct publication *publication, const Topic *topic, struct error *err)
{
    int64_t limit = topic->delivery ? topic->delivery->max_backlog_bytes : 0, size = 0;
    for (size_t i = 0; limit > 0 && i < publication->count; i++)
        size += (int64_t)batching_size(publication->messages[i]);
    return size <= limit ||
           error_set(
               err, STATUS_INVALID_ARGUMENT,
               "The messages are larger than the topic's delivery.max_backlog_bytes of %" PRId64
               ".",
               limit);
}

/* A client's publication may be refused alone, before any of it is stored. */
static bool is_refused(struct publication *publication, const struct resource *target)
{
    if (!publication->origins && publication->stored == 0 &&
        publication->refusal.status == STATUS_OK)
        return !check_delays(publication, target->slot, &publication->refusal) ||
               !check_fits(publication, target->record->topic, &publication->refusal);
    return publication->refusal.status != STATUS_OK;
}

static size_t batches_per_slice(const struct resource *target)
{
    size_t members = 0;
    const struct resource *member;
    if (target->record->topic)
        DL_COUNT(target->slot->members, member, members);
    return howmany(SLICE_RECORDS, MAX(members, 1));
}

static void gather_message(struct store *store, const struct resource *target,
                           struct publication *from, size_t index)
{
    from->ids[index] = 0;
    if (store->origins && target->record->topic && !slot_keeps(target->slot, from->messages[index]))
        return;
    if (store->origins)
        store->origins[store->count] = from->origins[index];
    store->messages[store->count] = from->messages[index];
    store->ids[store->count++] = &from->ids[index];
}

/* Takes the next slice of what is not stored yet. */
static void gather_messages(struct store *store, const struct resource *target)
{
    size_t most = 0, bytes = 0, batches = batches_per_slice(target);
    for (struct publication *each = store->list; each; each = each->next)
        most += each->count;
    most = MIN(most, batches * BATCH_MESSAGES);
    store->messages = ARENA_ARRAY(&store->arena, PubsubMessage *, most);
    store->origins = store->list->origins ? ARENA_ARRAY(&store->arena, Origin *, most) : NULL;
    store->ids = ARENA_ARRAY(&store->arena, uint64_t *, most);
    store->count = 0;

    for (struct publication *each = store->list; each; each = each->next) {
        each->gathered = is_refused(each, target) ? each->count : each->stored;
        for (; each->gathered < each->count && store->count < most && bytes < batches * BATCH_BYTES;
             each->gathered++) {
            gather_message(store, target, each, each->gathered);
            bytes += batching_size(each->messages[each->gathered]);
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
                  "The backlog and idempotency keys of %s have taken its share of Redis's memory. "
                  "Try again later.",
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

/* Returns true if there is more to store. */
static bool note_stored(struct store *store)
{
    bool more = false;
    for (struct publication *each = store->list; each; each = each->next) {
        each->stored = each->gathered;
        more |= each->stored < each->count;
    }
    return more;
}

static void on_stored(void *arg, const redisReply *reply, const struct error *err)
{
    struct store *store = arg;
    struct error refusal;
    if (!err && !reply_is(reply, "ok")) {
        explain_refusal(store, reply, &refusal);
        err = &refusal;
    } else if (!err) {
        hand_out_ids(store, reply);
        if (note_stored(store)) {
            script_run(store->queue, REDIS_LANE_PUBLISH, build, on_stored, store);
            return;
        }
    }

    struct publication *each, *next;
    DL_FOREACH_SAFE(store->list, each, next) {
        if (each->refusal.status != STATUS_OK)
            each->done(each->arg, &each->refusal);
        else
            each->done(each->arg, each->stored < each->count ? err : NULL);
    }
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
