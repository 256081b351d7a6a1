#include "queue/fetch.h"

#include "base/memory.h"
#include "base/text.h"
#include "model/times.h"
#include "queue/keys.h"
#include "queue/reply.h"
#include "queue/seal.h"

struct batch_fetch {
    struct queue *queue;
    uint64_t slot;
    fetch_batches_done_fn *done;
    void *arg;
};

struct message_fetch {
    struct arena arena;
    struct buffer messages; /* of struct message */
    fetch_done_fn *done;
    void *arg;
};

static void open_payloads(const struct batch_fetch *fetch, const redisReply *reply,
                          const struct error *err)
{
    struct arena arena = {0};
    Batch **batches = err ? NULL : ARENA_ARRAY(&arena, Batch *, reply->elements);
    struct error unreadable;
    for (size_t i = 0; batches && i < reply->elements; i++) {
        const redisReply *payload = reply_item(reply, i);
        if (payload->type != REDIS_REPLY_STRING)
            continue;
        batches[i] = seal_unpack(fetch->queue->keyring, fetch->slot, &batch__descriptor,
                                 payload->str, payload->len, &arena, &unreadable);
        if (!batches[i])
            err = &unreadable;
    }
    fetch->done(fetch->arg, batches, err);
    arena_clear(&arena);
}

static void on_payloads(void *arg, const redisReply *reply, const struct error *err)
{
    open_payloads(arg, reply, err);
    free(arg);
}

void fetch_batches(struct queue *queue, uint64_t slot, const uint64_t *ids, size_t count,
                   fetch_batches_done_fn *done, void *arg)
{
    struct batch_fetch *fetch = NEW(struct batch_fetch);
    *fetch = (struct batch_fetch){queue, slot, done, arg};
    struct redis_command *command = redis_command("MGET");
    for (size_t i = 0; i < count; i++)
        redis_add_text(command, payload_key(slot, ids[i]).text);
    redis_send(queue->redis, REDIS_LANE_WORK, command, on_payloads, fetch);
}

static void add_part(struct message_fetch *fetch, struct unpacker *parts, uint64_t token)
{
    struct message message = {.claim = {.batch = (uint64_t)unpack_number(parts), .token = token}};
    uint32_t mask = unpack_word(parts);
    message.state = unpack_byte(parts);
    message.failures = (int)unpack_word(parts);
    message.due = unpack_number(parts);
    size_t size = unpack_byte(parts);
    message.last_error = arena_copy(&fetch->arena, unpack_bytes(parts, size), size);

    for (; mask; mask &= mask - 1) {
        message.claim.mask = mask & -mask;
        message.id = message.position = message.claim.batch + (uint64_t)__builtin_ctz(mask);
        buffer_add(&fetch->messages, &message, sizeof message);
    }
}

static int by_position(const void *left, const void *right)
{
    const struct message *a = left, *b = right;
    return (a->position > b->position) - (a->position < b->position);
}

static bool fill(struct message *message, const Batch *batch)
{
    size_t index = message->position - message->claim.batch;
    if (!batch || index >= batch->n_messages)
        return false;
    message->content = batch->messages[index];
    message->origin = index < batch->n_origins ? batch->origins[index] : NULL;
    if (message->origin && !message->origin->subscription[0])
        message->id = message->origin->message_id;
    return true;
}

static void on_batches(void *arg, Batch **batches, const struct error *err)
{
    struct message_fetch *fetch = arg;
    struct message *messages = (struct message *)fetch->messages.data;
    size_t count = batches ? fetch->messages.size / sizeof *messages : 0, kept = 0;
    uint64_t batch_id = count > 0 ? messages[0].claim.batch : 0;
    for (size_t i = 0; i < count; i++) {
        if (messages[i].claim.batch != batch_id) {
            batch_id = messages[i].claim.batch;
            batches++;
        }
        if (fill(&messages[i], *batches) || err)
            messages[kept++] = messages[i];
    }
    fetch->done(fetch->arg, messages, kept, err);
    buffer_clear(&fetch->messages);
    arena_clear(&fetch->arena);
    free(fetch);
}

void fetch_messages(struct queue *queue, uint64_t slot, struct unpacker parts, uint64_t token,
                    const redisReply *enclosed, fetch_done_fn *done, void *arg)
{
    if (parts.at >= parts.end) {
        done(arg, NULL, 0, NULL);
        return;
    }
    struct message_fetch *fetch = NEW(struct message_fetch);
    *fetch = (struct message_fetch){.done = done, .arg = arg};
    while (parts.at < parts.end)
        add_part(fetch, &parts, token);

    struct message *messages = (struct message *)fetch->messages.data;
    size_t count = fetch->messages.size / sizeof *messages, batch_count = 0;
    qsort(messages, count, sizeof *messages, by_position);
    uint64_t *ids = arena_alloc(&fetch->arena, count * sizeof *ids);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || messages[i].claim.batch != messages[i - 1].claim.batch)
            ids[batch_count++] = messages[i].claim.batch;
    if (enclosed && enclosed->elements == batch_count)
        open_payloads(&(struct batch_fetch){queue, slot, on_batches, fetch}, enclosed, NULL);
    else
        fetch_batches(queue, slot, ids, batch_count, on_batches, fetch);
}

PubsubMessage *message_view(const struct message *message, struct arena *arena)
{
    PubsubMessage *view = arena_alloc(arena, sizeof *view);
    *view = *message->content;
    view->message_id = text_decimal(message->id, arena);
    view->publish_time = timestamp_new((micros)message->id, arena);
    return view;
}
