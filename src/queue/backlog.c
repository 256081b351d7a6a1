#include "queue/backlog.h"

#include "base/memory.h"
#include "model/wire.h"
#include "queue/keys.h"
#include "queue/reply.h"
#include "queue/seal.h"

struct reading {
    struct queue *queue;
    uint64_t subscription, slot;
    int failures;
    size_t step;
    struct backlog backlog;
    struct arena arena;
    backlog_fn *done;
    void *arg;
};

static struct redis_command *command_on(const struct reading *reading, const char *name,
                                        const char *suffix)
{
    struct redis_command *command = redis_command(name);
    redis_add_text(command, subscription_key(reading->slot, reading->subscription, suffix).text);
    return command;
}

static struct redis_command *ask_counts(const struct reading *reading)
{
    struct redis_command *command = command_on(reading, "HMGET", "");
#define ADD_NAME(name) redis_add_text(command, #name);
    BACKLOG_COUNTS(ADD_NAME)
    redis_add_text(command, "report");
    return command;
}

static void take_counts(struct reading *reading, const redisReply *values)
{
    struct backlog *backlog = &reading->backlog;
#define ADDRESS(name) &backlog->name,
    int64_t *const counts[] = {BACKLOG_COUNTS(ADDRESS)};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (reply_item(values, i)->len > 0)
            *counts[i] = strtoll(reply_text(values, i), NULL, 10);

    const redisReply *report = reply_item(values, COUNT_OF(counts));
    struct error ignored;
    if (report->len > 0)
        backlog->report = wire_unpack_stored(&report__descriptor, report->str, report->len,
                                             &reading->arena, &ignored);
}

static struct redis_command *ask_first_score(const struct reading *reading, const char *set)
{
    struct redis_command *command = command_on(reading, "ZRANGE", set);
    redis_add_number(command, 0);
    redis_add_number(command, 0);
    redis_add_text(command, "WITHSCORES");
    return command;
}

static micros first_score(const redisReply *reply)
{
    return reply->elements > 0 ? (micros)strtod(reply_text(reply, 1), NULL) : 0;
}

static struct redis_command *ask_oldest(const struct reading *reading)
{
    return reading->backlog.messages > 0 ? ask_first_score(reading, ":owed") : NULL;
}

static void take_oldest(struct reading *reading, const redisReply *reply)
{
    reading->backlog.oldest = first_score(reply);
}

static struct redis_command *ask_next_due(const struct reading *reading)
{
    return reading->backlog.waiting > 0 ? ask_first_score(reading, ":waiting") : NULL;
}

static void take_next_due(struct reading *reading, const redisReply *reply)
{
    reading->backlog.next_due = first_score(reply);
}

static struct redis_command *ask_seal(const struct reading *reading)
{
    if (reading->backlog.oldest == 0)
        return NULL;
    struct redis_command *command = redis_command("GETRANGE");
    redis_add_text(command, payload_key(reading->slot, (uint64_t)reading->backlog.oldest).text);
    redis_add_number(command, 0);
    redis_add_number(command, SEAL_HEAD_SIZE - 1);
    return command;
}

static void take_seal(struct reading *reading, const redisReply *head)
{
    struct error err;
    if (!seal_check_key(reading->queue->keyring, head->str, head->len, &err))
        reading->backlog.missing_key = arena_text(&reading->arena, err.message);
}

static struct redis_command *ask_failures(const struct reading *reading)
{
    const Report *report = reading->backlog.report;
    int count = reading->failures;
    if (count == BACKLOG_CURRENT_FAILURE)
        count = report && report->failures_in_a_row > 0;
    if (count == 0)
        return NULL;
    struct redis_command *command = command_on(reading, "XREVRANGE", ":failures");
    redis_add_text(command, "+");
    redis_add_text(command, "-");
    redis_add_text(command, "COUNT");
    redis_add_number(command, count);
    return command;
}

/* Takes those that can be read: history is not worth failing for. */
static void take_failures(struct reading *reading, const redisReply *entries)
{
    struct backlog *backlog = &reading->backlog;
    backlog->failures = ARENA_ARRAY(&reading->arena, Attempt *, entries->elements);
    for (size_t i = 0; i < entries->elements; i++) {
        const redisReply *stored = reply_item(reply_item(reply_item(entries, i), 1), 1);
        struct error ignored;
        Attempt *attempt = seal_unpack(reading->queue->keyring, reading->slot, &attempt__descriptor,
                                       stored->str, stored->len, &reading->arena, &ignored);
        if (attempt)
            backlog->failures[backlog->failure_count++] = attempt;
    }
}

static const struct {
    struct redis_command *(*ask)(const struct reading *reading); /* NULL if there is no need */
    void (*take)(struct reading *reading, const redisReply *reply);
} steps[] = {
    {ask_counts, take_counts}, {ask_oldest, take_oldest},     {ask_next_due, take_next_due},
    {ask_seal, take_seal},     {ask_failures, take_failures},
};

static void on_reply(void *arg, const redisReply *reply, const struct error *err)
{
    struct reading *reading = arg;
    if (!err)
        steps[reading->step].take(reading, reply);
    while (!err && ++reading->step < COUNT_OF(steps)) {
        struct redis_command *command = steps[reading->step].ask(reading);
        if (command) {
            redis_send(reading->queue->redis, REDIS_LANE_WORK, command, on_reply, reading);
            return;
        }
    }
    reading->backlog.now = clock_redis();
    reading->done(reading->arg, err ? NULL : &reading->backlog, err);
    arena_clear(&reading->arena);
    free(reading);
}

void backlog_read(struct queue *queue, const struct resource *subscription, int failures,
                  backlog_fn *done, void *arg)
{
    const Record *record = subscription->record;
    struct reading *reading = NEW(struct reading);
    *reading =
        (struct reading){queue, record->id, record->slot, failures, .done = done, .arg = arg};
    redis_send(queue->redis, REDIS_LANE_WORK, ask_counts(reading), on_reply, reading);
}
