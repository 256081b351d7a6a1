#include "queue/inspect.h"

#include "base/memory.h"
#include "model/wire.h"
#include "queue/keys.h"
#include "queue/script.h"
#include "queue/seal.h"

struct backlog_reading {
    struct queue *queue;
    uint64_t subscription, slot;
    int failures;
    inspect_backlog_fn *done;
    void *arg;
};

/* Adds those that can be read: history is not worth failing for. */
static void add_attempts(const struct queue *queue, uint64_t slot, const redisReply *stored,
                         Attempt **attempts, size_t *count, struct arena *arena)
{
    for (size_t i = 0; i < stored->elements; i++) {
        struct error ignored;
        attempts[*count] =
            seal_unpack(queue->keyring, slot, &attempt__descriptor, reply_text(stored, i),
                        stored->element[i]->len, arena, &ignored);
        *count += attempts[*count] != NULL;
    }
}

static void add_field_names(struct redis_command *command)
{
#define ADD_NAME(name) redis_add_text(command, #name);
    BACKLOG_COUNTS(ADD_NAME)
    redis_add_text(command, "report");
}

/* Reads what HMGET gives for those names. */
static struct backlog read_fields(const redisReply *values, struct arena *arena)
{
    struct backlog backlog = {0};
#define ADDRESS(name) &backlog.name,
    int64_t *const counts[] = {BACKLOG_COUNTS(ADDRESS)};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (reply_item(values, i)->len > 0)
            *counts[i] = strtoll(reply_text(values, i), NULL, 10);

    const redisReply *report = reply_item(values, COUNT_OF(counts));
    struct error ignored;
    if (report->len > 0)
        backlog.report =
            wire_unpack_stored(&report__descriptor, report->str, report->len, arena, &ignored);
    return backlog;
}

static struct redis_command *build_status(void *arg, struct error *err)
{
    struct backlog_reading *reading = arg;
    const struct resource *subscription =
        catalog_get(reading->queue->catalog, reading->subscription, err);
    if (!subscription)
        return NULL;
    struct redis_command *command =
        script_on_subscription(reading->queue, &script_status, subscription);
    redis_add_number(command, reading->failures);
    redis_add_number(command, SEAL_HEAD_SIZE);
    add_field_names(command);
    reading->slot = subscription->record->slot;
    return command;
}

static struct backlog read_backlog(const struct backlog_reading *reading, const redisReply *reply,
                                   struct arena *arena)
{
    struct backlog backlog = read_fields(reply_item(reply, 1), arena);
    const redisReply *times = reply_item(reply, 2);
    backlog.now = reply_number(times, 0);
    backlog.oldest = reply_number(times, 1);
    backlog.next_due = reply_number(times, 2);
    backlog.failures = ARENA_ARRAY(arena, Attempt *, reply_item(reply, 3)->elements);
    add_attempts(reading->queue, reading->slot, reply_item(reply, 3), backlog.failures,
                 &backlog.failure_count, arena);

    const redisReply *head = reply_item(reply, 4);
    struct error err;
    if (!seal_check_key(reading->queue->keyring, head->str, head->len, &err))
        backlog.missing_key = arena_text(arena, err.message);
    return backlog;
}

static void on_status(void *arg, const redisReply *reply, const struct error *err)
{
    struct backlog_reading *reading = arg;
    struct arena arena = {0};
    struct backlog backlog = err ? (struct backlog){0} : read_backlog(reading, reply, &arena);
    reading->done(reading->arg, err ? NULL : &backlog, err);
    arena_clear(&arena);
    free(reading);
}

void inspect_backlog(struct queue *queue, uint64_t subscription, int failures,
                     inspect_backlog_fn *done, void *arg)
{
    struct backlog_reading *reading = NEW(struct backlog_reading);
    *reading = (struct backlog_reading){queue, subscription, 0, failures, done, arg};
    script_run(queue, REDIS_LANE_WORK, build_status, on_status, reading);
}

static struct redis_command *glance_command(const Record *subscription)
{
    char name[sizeof "sub:" + ID_LENGTH] = "sub:";
    memcpy(name + strlen(name), id_text(subscription->id).text, ID_LENGTH);
    struct redis_command *command = redis_command("HMGET");
    redis_add_text(command, slot_key(subscription->slot, name).text);
    add_field_names(command);
    return command;
}

static void on_glanced(void *arg, const redisReply *reply, const struct error *err)
{
    struct backlog_reading *reading = arg;
    struct arena arena = {0};
    struct backlog backlog = err ? (struct backlog){0} : read_fields(reply, &arena);
    if (backlog.messages > 0 || (backlog.report && backlog.report->failures_in_a_row > 0)) {
        script_run(reading->queue, REDIS_LANE_WORK, build_status, on_status, reading);
    } else {
        reading->done(reading->arg, err ? NULL : &backlog, err);
        free(reading);
    }
    arena_clear(&arena);
}

void inspect_backlog_briefly(struct queue *queue, uint64_t subscription, inspect_backlog_fn *done,
                             void *arg)
{
    struct backlog_reading *reading = NEW(struct backlog_reading);
    *reading = (struct backlog_reading){queue, subscription, 0, 1, done, arg};
    const struct resource *known = catalog_get(queue->catalog, subscription, NULL);
    if (known)
        redis_send(queue->redis, REDIS_LANE_WORK, glance_command(known->record), on_glanced,
                   reading);
    else
        script_run(queue, REDIS_LANE_WORK, build_status, on_status, reading);
}

struct peeking {
    struct queue *queue;
    uint64_t subscription, slot, from;
    size_t most;
    struct peek peek;
    inspect_messages_fn *done;
    void *arg;
};

static struct redis_command *build_peek(void *arg, struct error *err)
{
    struct peeking *peeking = arg;
    const struct resource *subscription =
        catalog_attached(peeking->queue->catalog, peeking->subscription, err);
    if (!subscription)
        return NULL;
    peeking->slot = subscription->record->slot;
    struct redis_command *command =
        script_on_subscription(peeking->queue, &script_peek, subscription);
    redis_add_number(command, (int64_t)peeking->from);
    redis_add_number(command, (int64_t)peeking->most);
    return command;
}

static void on_peeked_messages(void *arg, struct message *messages, size_t count,
                               const struct error *err)
{
    struct peeking *peeking = arg;
    peeking->peek.messages = messages;
    peeking->peek.count = MIN(count, peeking->most);
    if (count > peeking->most)
        peeking->peek.next = messages[peeking->most].position;
    peeking->done(peeking->arg, err ? NULL : &peeking->peek, err);
    free(peeking);
}

static void on_peeked(void *arg, const redisReply *reply, const struct error *err)
{
    struct peeking *peeking = arg;
    if (err) {
        on_peeked_messages(peeking, NULL, 0, err);
        return;
    }
    peeking->peek.next = (uint64_t)reply_number(reply, 2);
    peeking->peek.last_id = (uint64_t)reply_number(reply, 3);
    peeking->peek.now = reply_number(reply, 4);
    fetch_messages(peeking->queue, peeking->slot, reply_packed(reply, 1), 0, on_peeked_messages,
                   peeking);
}

void inspect_messages(struct queue *queue, uint64_t subscription, uint64_t from, size_t count,
                      inspect_messages_fn *done, void *arg)
{
    struct peeking *peeking = NEW(struct peeking);
    *peeking = (struct peeking){queue,         subscription, .from = from,
                                .most = count, .done = done, .arg = arg};
    script_run(queue, REDIS_LANE_WORK, build_peek, on_peeked, peeking);
}

struct search {
    struct queue *queue;
    uint64_t subscription, slot;
    const AttemptsRequest *request;
    struct arena *arena;
    AttemptsResponse page;
    inspect_attempts_fn *done;
    void *arg;
};

static struct redis_command *build_search(void *arg, struct error *err)
{
    struct search *search = arg;
    const struct resource *subscription =
        catalog_get(search->queue->catalog, search->subscription, err);
    if (!subscription)
        return NULL;
    struct redis_command *command =
        script_on_subscription(search->queue, &script_attempts, subscription);
    search->slot = subscription->record->slot;
    redis_add_text(command, search->page.next_page_token);
    redis_add_text(command, search->request->message_id);
    redis_add_number(command, search->request->page_size - (int64_t)search->page.n_attempts);
    redis_add_number(command, resource_retention(subscription) / MILLISECOND);
    return command;
}

static void on_searched(void *arg, const redisReply *reply, const struct error *err)
{
    struct search *search = arg;
    AttemptsResponse *page = &search->page;
    if (!err) {
        add_attempts(search->queue, search->slot, reply_item(reply, 1), page->attempts,
                     &page->n_attempts, search->arena);
        page->next_page_token = arena_text(search->arena, reply_text(reply, 2));
    }
    if (!err && page->next_page_token[0] && page->n_attempts < (size_t)search->request->page_size) {
        script_run(search->queue, REDIS_LANE_WORK, build_search, on_searched, search);
        return;
    }
    search->done(search->arg, err ? NULL : page, err);
}

void inspect_attempts(struct queue *queue, uint64_t subscription, const AttemptsRequest *request,
                      struct arena *arena, inspect_attempts_fn *done, void *arg)
{
    struct search *search = ARENA_NEW(arena, struct search);
    *search =
        (struct search){queue, subscription, 0, request, arena, ATTEMPTS_RESPONSE__INIT, done, arg};
    search->page.attempts = ARENA_ARRAY(arena, Attempt *, (size_t)request->page_size);
    search->page.next_page_token = request->page_token;
    script_run(queue, REDIS_LANE_WORK, build_search, on_searched, search);
}
