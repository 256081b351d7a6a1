#include "api/scrape.h"

#include "api/readings.h"
#include "api/rest.h"
#include "api/survey.h"
#include "base/memory.h"
#include "base/timer.h"
#include "queue/fleet.h"

#define SLICE 128
#define MOST_AT_ONCE 4 /* on one worker: each holds its whole text */

/* After this long with no word from Redis, the scrape is answered with what there is. */
#define PATIENCE (2 * SECOND)

/* It outlives its call if that is answered while Redis still owes replies. */
struct scrape {
    struct call *call; /* NULL once answered */
    struct exposition exposition;
    struct timer *timer;
    struct buffer unread, share; /* of resource IDs */
    struct survey survey;
};

static void answer_call(struct scrape *scrape, bool is_complete)
{
    readings_of_gateway(scrape->call->api, is_complete, &scrape->exposition);
    struct buffer body = {0};
    exposition_finish(&scrape->exposition, &body);
    scrape->call->api->scrapes--;
    call_reply(scrape->call, &body);
    buffer_clear(&body);
    scrape->call = NULL;
    timer_free(scrape->timer);
    survey_stop(&scrape->survey);
}

static void on_found(void *arg, UNUSED size_t index, const struct resource *subscription,
                     const struct backlog *backlog)
{
    struct scrape *scrape = arg;
    if (!scrape->call)
        return;
    readings_of_backlog(scrape->call->api, subscription, backlog, &scrape->exposition);
    timer_set(scrape->timer, PATIENCE);
}

static void on_surveyed(void *arg, const struct error *err)
{
    struct scrape *scrape = arg;
    if (scrape->call)
        answer_call(scrape, !err && scrape->survey.queue->trouble.status == STATUS_OK);
    buffer_clear(&scrape->unread);
    buffer_clear(&scrape->share);
    free(scrape);
}

/* A survey that has begun frees the scrape when it ends. */
static void on_cancelled(void *arg)
{
    struct scrape *scrape = arg;
    bool is_surveying = scrape->survey.queue;
    answer_call(scrape, false);
    if (!is_surveying)
        on_surveyed(scrape, NULL);
}

static void start_survey(struct scrape *scrape)
{
    scrape->survey = (struct survey){
        .queue = scrape->call->api->queue,
        .subscriptions = (const uint64_t *)scrape->share.data,
        .count = scrape->share.size / sizeof(uint64_t),
        .found = on_found,
        .done = on_surveyed,
        .arg = scrape,
    };
    timer_set(scrape->timer, PATIENCE);
    survey_run(&scrape->survey);
}

static void read_slice(struct scrape *scrape)
{
    const struct api *api = scrape->call->api;
    for (int i = 0; i < SLICE && scrape->unread.size > 0; i++) {
        uint64_t id;
        scrape->unread.size -= sizeof id;
        memcpy(&id, scrape->unread.data + scrape->unread.size, sizeof id);
        const struct resource *resource = catalog_get(api->queue->catalog, id, NULL);
        if (resource)
            readings_of_meters(api, resource, &scrape->exposition);
        if (resource && resource->record->subscription && fleet_is_ours(api->queue->fleet, id))
            buffer_add(&scrape->share, &id, sizeof id);
    }
}

static void on_timer(void *arg)
{
    struct scrape *scrape = arg;
    if (scrape->survey.queue) {
        answer_call(scrape, false);
    } else if (scrape->unread.size > 0) {
        read_slice(scrape);
        timer_set(scrape->timer, 0);
    } else {
        start_survey(scrape);
    }
}

static void handle(struct call *call)
{
    static const struct call_watcher watcher = {.cancelled = on_cancelled};
    struct api *api = call->api;
    if (api->scrapes == MOST_AT_ONCE) {
        call_refuse(call, STATUS_UNAVAILABLE, "Too many scrapes are under way. Try again.");
        return;
    }
    api->scrapes++;
    struct scrape *scrape = NEW(struct scrape);
    scrape->call = call;
    scrape->timer = timer_new(api->queue->base, on_timer, scrape);
    for (const struct resource *each = catalog_first(api->queue->catalog); each;
         each = catalog_next(each))
        if (each->record->topic || each->record->subscription)
            buffer_add(&scrape->unread, &each->record->id, sizeof each->record->id);
    call->watcher = &watcher;
    call->watcher_arg = scrape;
    timer_set(scrape->timer, 0);
}

/* With AUDIT_NONE, access is judged without asking Redis, so a scrape works while that is down. */
static const struct method method = {
    .name = "Metrics",
    .handle = handle,
    .needs = needs_on_every_project,
    .permission = PERMISSION_SUBSCRIPTIONS_LIST,
    .audit = AUDIT_NONE,
};

static void answer(struct served *served, const void *body, const struct error *err)
{
    static const struct header headers[] = {
        {"content-type", "text/plain; version=0.0.4; charset=utf-8"},
        {"x-content-type-options", "nosniff"},
        {0},
    };
    if (err)
        rest_refuse(served->exchange, err);
    else
        served->exchange->transport->respond(served->exchange, 200, headers, (struct buffer *)body);
}

static void release(struct served *served)
{
    free(served);
}

void scrape_open(struct served_pool *pool, struct exchange *exchange)
{
    static const struct codec codec = {.answer = answer, .release = release};
    struct served *served = NEW(struct served);
    served_open(served, &codec, pool, exchange, &method);
    served_start(served);
}
