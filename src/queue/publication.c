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

/* A script writes a record for each subscription's share of each batch. Past these many, the
 * messages are stored in several, so that a wide topic does not hold Redis. */
#define SLICE_RECORDS 2000

/* Where a gathered message came from. */
struct source {
    struct publication *publication;
    size_t index;
};

struct store {
    struct queue *queue;
    struct publication *list;
    void (*done)(void *arg);
    void *arg;

    /* Of the latest try. */
    struct arena arena;
    PubsubMessage **messages;
    Origin **origins;
    struct source *sources;
    size_t count;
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
            if (resource_subscribes(each) && time - clock_redis() >= resource_retention(each) &&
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

static void gather_message(struct store *store, const struct resource *target,
                           struct publication *from, size_t index)
{
    from->ids[index] = 0;
    if (store->origins && target->record->topic && !slot_keeps(target->slot, from->messages[index]))
        return;
    if (store->origins)
        store->origins[store->count] = from->origins[index];
    store->messages[store->count] = from->messages[index];
    store->sources[store->count++] = (struct source){from, index};
}

/* Takes all that is not stored yet. */
static void gather_messages(struct store *store, const struct resource *target)
{
    size_t most = 0;
    for (struct publication *each = store->list; each; each = each->next)
        most += each->count - each->stored;
    store->messages = ARENA_ARRAY(&store->arena, PubsubMessage *, most);
    store->origins = store->list->origins ? ARENA_ARRAY(&store->arena, Origin *, most) : NULL;
    store->sources = ARENA_ARRAY(&store->arena, struct source, most);
    store->count = 0;

    for (struct publication *each = store->list; each; each = each->next) {
        each->gathered = is_refused(each, target) ? each->count : each->stored;
        for (; each->gathered < each->count; each->gathered++)
            gather_message(store, target, each, each->gathered);
    }
}

/* Leaves the messages from `kept` on for the next script. */
static void put_back(struct store *store, size_t kept)
{
    while (store->count > kept) {
        struct source source = store->sources[--store->count];
        source.publication->gathered = source.index;
    }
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

struct shares {
    struct buffer *packed;
    size_t count;
};

static void add_share(void *arg, uint64_t subscription, uint32_t mask)
{
    struct shares *shares = arg;
    buffer_add(shares->packed, id_text(subscription).text, ID_LENGTH);
    pack_word(shares->packed, mask);
    shares->count++;
}

/* Stages as many batches as one script should take, and describes each to it. */
static void add_batches(struct redis_command *command, struct store *store,
                        const struct resource *target, const char *staged)
{
    uint64_t only_for = target->record->subscription ? target->record->id : 0;
    struct buffer scratch = {0};
    struct shares shares = {.packed = &scratch};
    size_t taken = 0;
    for (size_t number = 1; taken < store->count && shares.count < SLICE_RECORDS; number++) {
        Batch batch =
            batching_cut(store->messages + taken, store->origins ? store->origins + taken : NULL,
                         store->count - taken);
        taken += batch.n_messages;

        scratch.size = 0;
        buffer_printf(&scratch, "%s%zu", staged, number);
        size_t size = stage(store, target->record->slot, buffer_text(&scratch), &batch);

        scratch.size = 0;
        batching_describe(&batch, size, only_for, store->queue->keyring, &scratch);
        if (only_for)
            add_share(&shares, only_for, BATCH_ALL);
        else
            audience_deal(&target->slot->audience, &batch, add_share, &shares);
        redis_add(command, scratch.data, scratch.size);
    }
    put_back(store, taken);
    buffer_clear(&scratch);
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
    if (!target ||
        (target->record->subscription && !catalog_attached(catalog, target->record->id, err)))
        return NULL;
    arena_clear(&store->arena);
    gather_messages(store, target);

    uint64_t slot = target->record->slot;
    const char *staged =
        arena_printf(&store->arena, "%s%" PRIx64 ":", slot_key(slot, "staged:").text, random_id());
    struct redis_command *command = script_in_slot(store->queue, &script_publish, slot);
    redis_add_text(command, staged);
    add_settings(command, store, target->record->topic);
    add_batches(command, store, target, staged);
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

static void hand_out_id(struct source source, uint64_t id)
{
    source.publication->ids[source.index] = id;
}

static void hand_out_ids(const struct store *store, const redisReply *reply)
{
    uint64_t first = (uint64_t)reply_number(reply, 1);
    for (size_t i = 0; i < store->count; i++)
        hand_out_id(store->sources[i], first + i);
    const redisReply *duplicates = reply_item(reply, 2);
    for (size_t i = 0; i < duplicates->elements; i += 2)
        hand_out_id(store->sources[reply_number(duplicates, i)],
                    (uint64_t)reply_number(duplicates, i + 1));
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
