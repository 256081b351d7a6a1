#include "queue/history.h"

#include "base/check.h"
#include "base/memory.h"
#include "model/wire.h"
#include "queue/fleet.h"
#include "queue/script.h"
#include "queue/seal.h"

#define SLICE 500

struct writing {
    struct queue *queue;
    uint64_t subscription;
    struct history history;
    struct unpacker unwritten, rest;
    struct buffer report;
    queue_done_fn *done;
    void *arg;
};

void history_add(struct history *history, const Attempt *attempt, bool failed)
{
    pack_text(&history->entries, attempt->message_id);
    pack_byte(&history->entries, failed);
    pack_word(&history->entries, (uint32_t)attempt__get_packed_size(attempt));
    wire_pack(attempt, &history->entries);
    history->count++;
}

void history_clear(struct history *history)
{
    buffer_clear(&history->entries);
    history->count = 0;
}

/* It is sealed, since an endpoint's reply may quote the message. */
static void add_attempt(struct redis_command *command, const struct keyring *keyring, uint64_t slot,
                        struct unpacker *entries)
{
    size_t size = unpack_byte(entries);
    redis_add(command, unpack_bytes(entries, size), size);
    redis_add_number(command, unpack_byte(entries));

    size = unpack_word(entries);
    struct arena arena = {0};
    struct error err;
    const Attempt *attempt =
        wire_unpack_stored(&attempt__descriptor, unpack_bytes(entries, size), size, &arena, &err);
    CHECK(attempt);
    seal_pack(keyring, slot, attempt, redis_add_room(command, seal_size(keyring, attempt)));
    arena_clear(&arena);
}

static struct redis_command *build(void *arg, struct error *err)
{
    struct writing *writing = arg;
    struct queue *queue = writing->queue;
    const struct resource *subscription =
        catalog_attached(queue->catalog, writing->subscription, err);
    if (!subscription)
        return NULL;
    const Delivery *delivery = subscription->record->subscription->delivery;

    struct redis_command *command = script_on_subscription(queue, &script_report, subscription);
    redis_add_text(command, fleet_name(queue->fleet));
    redis_add(command, buffer_text(&writing->report), writing->report.size);
    redis_add_number(command, delivery ? delivery->keep_attempts : 0);
    redis_add_number(command, resource_retention(subscription) / MILLISECOND);
    writing->rest = writing->unwritten;
    for (int i = 0; i < SLICE && writing->rest.at < writing->rest.end; i++)
        add_attempt(command, queue->keyring, subscription->record->slot, &writing->rest);
    return command;
}

static void on_written(void *arg, UNUSED const redisReply *reply, const struct error *err)
{
    struct writing *writing = arg;
    writing->unwritten = writing->rest;
    if (!err && writing->rest.at < writing->rest.end) {
        script_run(writing->queue, REDIS_LANE_WORK, build, on_written, writing);
        return;
    }
    writing->done(writing->arg, err);
    history_clear(&writing->history);
    buffer_clear(&writing->report);
    free(writing);
}

void history_write(struct queue *queue, uint64_t subscription, struct history *history,
                   const Report *report, queue_done_fn *done, void *arg)
{
    struct writing *writing = NEW(struct writing);
    *writing = (struct writing){queue, subscription, *history, .done = done, .arg = arg};
    *history = (struct history){0};
    const char *entries = buffer_text(&writing->history.entries);
    writing->unwritten = (struct unpacker){entries, entries + writing->history.entries.size};
    wire_pack(report, &writing->report);
    script_run(queue, REDIS_LANE_WORK, build, on_written, writing);
}
