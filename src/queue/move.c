#include "queue/move.h"

#include "base/memory.h"
#include "base/text.h"
#include "model/message.h"
#include "model/names.h"
#include "model/wire.h"
#include "queue/publisher.h"
#include "queue/settle.h"

#define ATTRIBUTE_PREFIX "CloudPubSubDeadLetterSource"
#define ADDED_ATTRIBUTES 5

#define RETRY_AFTER_ERROR (2 * SECOND)
#define RETRY_AFTER_NO_KEEPER (10 * SECOND)

struct move {
    struct queue *queue;
    uint64_t source;
    enum settle_action removal;
    struct arena arena;
    struct publication publication;
    struct claim *claims;
    size_t moved;
    struct error failure;
    move_done_fn *done;
    void *arg;
};

static void on_settled(void *arg, const struct error *err)
{
    struct move *move = arg;
    move->done(move->arg, move->moved, move->failure.status != STATUS_OK ? &move->failure : err);
    arena_clear(&move->arena);
    free(move);
}

static void on_copied(void *arg, const struct error *err)
{
    struct move *move = arg;
    if (err)
        move->failure = *err;
    struct settlement settlement = {0};
    for (size_t i = 0; i < move->publication.count; i++) {
        if (!err && move->publication.ids[i]) {
            settlement_add(&settlement, move->removal, move->claims[i], 0, NULL);
            move->moved++;
        } else {
            settlement_add(&settlement, SETTLE_RELEASE, move->claims[i],
                           err ? RETRY_AFTER_ERROR : RETRY_AFTER_NO_KEEPER, NULL);
        }
    }
    settlement_send(move->queue, move->source, &settlement, on_settled, move);
}

static bool is_dead_letter_attribute(const Attribute *attribute)
{
    size_t length = strlen(ATTRIBUTE_PREFIX);
    return attribute->key.len > length &&
           memcmp(attribute->key.data, ATTRIBUTE_PREFIX, length) == 0;
}

/* A copy without the dead-letter attributes, and with room for them. */
static PubsubMessage *copy_content(const PubsubMessage *content, struct arena *arena)
{
    PubsubMessage *copy = wire_copy(content, arena);
    Attribute **all = copy->attributes;
    copy->attributes = ARENA_ARRAY(arena, Attribute *, content->n_attributes + ADDED_ATTRIBUTES);
    copy->n_attributes = 0;
    for (size_t i = 0; i < content->n_attributes; i++)
        if (!is_dead_letter_attribute(all[i]))
            copy->attributes[copy->n_attributes++] = all[i];
    return copy;
}

/* A move of plain copies, whose origins the caller fills. */
static struct move *move_new(struct queue *queue, const char *target,
                             const struct message *messages, size_t count, struct move settings)
{
    struct move *move = NEW(struct move);
    *move = settings;
    move->queue = queue;
    struct arena *arena = &move->arena;
    move->claims = ARENA_ARRAY(arena, struct claim, count);
    move->publication = (struct publication){
        .target = arena_text(arena, target),
        .messages = ARENA_ARRAY(arena, PubsubMessage *, count),
        .count = count,
        .origins = ARENA_ARRAY(arena, Origin *, count),
        .ids = ARENA_ARRAY(arena, uint64_t, count),
        .done = on_copied,
        .arg = move,
    };
    for (size_t i = 0; i < count; i++) {
        move->claims[i] = messages[i].claim;
        move->publication.messages[i] = copy_content(messages[i].content, arena);
        move->publication.origins[i] = wire_new(&origin__descriptor, arena);
    }
    return move;
}

/* Pub/Sub writes this time in milliseconds, with an offset where it elsewhere has Z. */
static const char *source_publish_time(micros time, struct buffer *text)
{
    text->size = 0;
    text_add_time(text, time - time % SECOND);
    text->size--;
    buffer_printf(text, ".%03d+00:00", (int)(time % SECOND / MILLISECOND));
    return buffer_text(text);
}

void move_to_dead_letter_topic(struct queue *queue, const struct resource *source,
                               const struct message *messages, size_t count, move_done_fn *done,
                               void *arg)
{
    const Record *record = source->record;
    struct move *move = move_new(
        queue, record->subscription->dead_letter_policy->dead_letter_topic, messages, count,
        (struct move){.source = record->id, .removal = SETTLE_ACK, .done = done, .arg = arg});
    struct arena *arena = &move->arena;
    char *name = arena_text(arena, record->name);
    const char *project = name_project(name, arena);
    struct buffer time = {0};

    for (size_t i = 0; i < count; i++) {
        const struct message *message = &messages[i];
        PubsubMessage *copy = move->publication.messages[i];
        message_add_attribute(copy, ATTRIBUTE_PREFIX "DeliveryCount",
                              text_decimal((uint64_t)message->failures, arena), arena);
        message_add_attribute(copy, ATTRIBUTE_PREFIX "DeliveryErrorMessage", message->last_error,
                              arena);
        message_add_attribute(copy, ATTRIBUTE_PREFIX "Subscription", name_id(name), arena);
        message_add_attribute(copy, ATTRIBUTE_PREFIX "SubscriptionProject", project, arena);
        message_add_attribute(copy, ATTRIBUTE_PREFIX "TopicPublishTime",
                              source_publish_time((micros)message->id, &time), arena);
        move->publication.origins[i]->message_id = message->id;
        move->publication.origins[i]->subscription = name;
    }
    buffer_clear(&time);
    publisher_submit(queue->publisher, &move->publication);
}

void move_back(struct queue *queue, uint64_t source, const struct resource *target,
               const struct message *messages, size_t count, move_done_fn *done, void *arg)
{
    struct move *move = move_new(
        queue, target->record->name, messages, count,
        (struct move){.source = source, .removal = SETTLE_REMOVE, .done = done, .arg = arg});
    for (size_t i = 0; i < count; i++)
        move->publication.origins[i]->message_id = messages[i].origin->message_id;
    publisher_submit(queue->publisher, &move->publication);
}
