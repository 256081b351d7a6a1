/* insight.c - the methods that only look: :status, :attempts and :peek. */
#include "api/diagnosis.h"
#include "api/handlers.h"
#include "api/page.h"
#include "api/survey.h"
#include "base/text.h"
#include "model/requests.pb-c.h"
#include "model/times.h"
#include "model/wire.h"
#include "queue/batching.h"
#include "queue/inspect.h"

#define RECENT_FAILURES 10

static void on_backlog(void *arg, const struct backlog *backlog, const struct error *err)
{
    struct call *call = arg;
    const struct catalog *catalog = call->api->queue->catalog;
    struct error deleted;
    const struct resource *subscription =
        catalog_find(catalog, ((NameRequest *)call->request)->name, &deleted);
    if (err || !subscription)
        call_fail(call, err ? err : &deleted);
    else
        call_reply(call, diagnose(catalog, subscription, backlog, &call->arena));
}

static void read_status(struct call *call, const struct resource *subscription)
{
    backlog_read(call->api->queue, subscription, RECENT_FAILURES, on_backlog, call);
}

void insight_status(struct call *call)
{
    api_with_resource(call, ((NameRequest *)call->request)->name, KIND_SUBSCRIPTION, read_status);
}

struct listing {
    struct call *call;
    struct survey survey;
    ListStatusesResponse list;
};

static void on_found(void *arg, size_t index, const struct resource *subscription,
                     const struct backlog *backlog)
{
    struct listing *listing = arg;
    struct call *call = listing->call;
    SubscriptionStatus *status =
        diagnose(call->api->queue->catalog, subscription, backlog, &call->arena);
    status->n_recent_failures = 0;
    listing->list.statuses[index] = status;
}

static void on_surveyed(void *arg, const struct error *err)
{
    struct listing *listing = arg;
    ListStatusesResponse *list = &listing->list;
    for (size_t i = 0; i < listing->survey.count; i++)
        if (list->statuses[i]) /* or it has been deleted meanwhile */
            list->statuses[list->n_statuses++] = list->statuses[i];
    if (err)
        call_fail(listing->call, err);
    else
        call_reply(listing->call, list);
}

static void survey_page(struct call *call, UNUSED const struct resource *none)
{
    struct page page;
    if (!page_select(call, KIND_SUBSCRIPTION, NULL, &page))
        return;
    uint64_t *ids = ARENA_ARRAY(&call->arena, uint64_t, page.count);
    for (size_t i = 0; i < page.count; i++)
        ids[i] = page.resources[i]->record->id;

    struct listing *listing = ARENA_NEW(&call->arena, struct listing);
    *listing = (struct listing){
        .call = call,
        .survey = {call->api->queue, ids, page.count, on_found, on_surveyed, .arg = listing},
        .list = LIST_STATUSES_RESPONSE__INIT,
    };
    listing->list.statuses = ARENA_ARRAY(&call->arena, SubscriptionStatus *, page.count);
    listing->list.next_page_token = page.next_token;
    survey_run(&listing->survey);
}

void insight_list_statuses(struct call *call)
{
    api_with_project(call, ((ListRequest *)call->request)->parent, survey_page);
}

static void on_attempts(void *call, const AttemptsResponse *page, const struct error *err)
{
    if (err)
        call_fail(call, err);
    else
        call_reply(call, page);
}

/* A Redis stream's entry ID: two numbers and a dash. */
static bool is_attempts_token(const char *token, struct arena *arena)
{
    uint64_t number;
    const char *dash = strchr(token, '-');
    return !token[0] ||
           (dash && text_parse_decimal(dash + 1, &number) &&
            text_parse_decimal(arena_copy(arena, token, (size_t)(dash - token)), &number));
}

static void search_attempts(struct call *call, const struct resource *subscription)
{
    AttemptsRequest *request = (AttemptsRequest *)call->request;
    const Delivery *delivery = subscription->record->subscription->delivery;
    if (!delivery || delivery->keep_attempts == 0)
        call_refuse(call, STATUS_FAILED_PRECONDITION,
                    "%s keeps no attempts. Set delivery.keep_attempts to how many it should.",
                    subscription->record->name);
    else if (!is_attempts_token(request->page_token, &call->arena))
        page_refuse_token(call);
    else if (page_check_size(call, &request->page_size))
        inspect_attempts(call->api->queue, subscription->record->id, request, &call->arena,
                         on_attempts, call);
}

void insight_attempts(struct call *call)
{
    api_with_resource(call, ((AttemptsRequest *)call->request)->subscription, KIND_SUBSCRIPTION,
                      search_attempts);
}

static PeekedMessage *describe(const struct message *message, micros now, struct arena *arena)
{
    static const PeekedMessage__State states[] = {
        [MESSAGE_FRESH] = PEEKED_MESSAGE__STATE__READY,
        [MESSAGE_WAITING] = PEEKED_MESSAGE__STATE__READY,
        [MESSAGE_BLOCKED] = PEEKED_MESSAGE__STATE__BEHIND_ORDERING_KEY,
        [MESSAGE_PUSHING] = PEEKED_MESSAGE__STATE__LEASED,
        [MESSAGE_PULLED] = PEEKED_MESSAGE__STATE__LEASED,
        [MESSAGE_DOOMED] = PEEKED_MESSAGE__STATE__DEAD_LETTERING,
        [MESSAGE_BURYING] = PEEKED_MESSAGE__STATE__DEAD_LETTERING,
    };
    PeekedMessage *peeked = wire_new(&peeked_message__descriptor, arena);
    peeked->message = message_view(message, arena);
    peeked->state = states[message->state];
    peeked->failed_attempts = message->failures;
    peeked->last_error = arena_text(arena, message->last_error);

    bool is_delayed = message->state == MESSAGE_FRESH && !message->origin;
    micros due = is_delayed ? batching_delivery_time(message->content) : message->due;
    if (peeked->state == PEEKED_MESSAGE__STATE__READY && due > now) {
        peeked->state = PEEKED_MESSAGE__STATE__SCHEDULED;
        peeked->due_time = timestamp_new(due, arena);
    }
    return peeked;
}

static void on_peeked(void *arg, const struct peek *peek, const struct error *err)
{
    struct call *call = arg;
    if (err) {
        call_fail(call, err);
        return;
    }
    PeekResponse reply = PEEK_RESPONSE__INIT;
    reply.messages = ARENA_ARRAY(&call->arena, PeekedMessage *, peek->count);
    reply.n_messages = peek->count;
    for (size_t i = 0; i < peek->count; i++)
        reply.messages[i] = describe(&peek->messages[i], peek->now, &call->arena);
    if (peek->next)
        reply.next_page_token = text_decimal(peek->next, &call->arena);
    call_reply(call, &reply);
}

static void peek_at(struct call *call, const struct resource *subscription)
{
    ListRequest *request = (ListRequest *)call->request;
    uint64_t from = 0;
    if (request->page_token[0] && !text_parse_decimal(request->page_token, &from))
        page_refuse_token(call);
    else if (page_check_size(call, &request->page_size))
        inspect_messages(call->api->queue, subscription->record->id, from,
                         (size_t)request->page_size, on_peeked, call);
}

void insight_peek(struct call *call)
{
    api_with_resource(call, ((ListRequest *)call->request)->parent, KIND_SUBSCRIPTION, peek_at);
}
