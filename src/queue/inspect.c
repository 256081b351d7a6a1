#include "queue/inspect.h"

#include "base/memory.h"
#include "queue/script.h"
#include "queue/seal.h"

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
    fetch_messages(peeking->queue, peeking->slot, reply_packed(reply, 1), 0, NULL,
                   on_peeked_messages, peeking);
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
