#include "push/pusher.h"

#include "base/memory.h"
#include "base/timer.h"
#include "push/restock.h"
#include "push/sending.h"
#include "queue/fleet.h"

#define WAIT_TO_RESIGN_AGAIN (250 * MILLISECOND)

/* What the next owner must wait out, should there be one. */
static struct halt rest_owed(const struct pusher *pusher, micros now)
{
    struct halt rest = {LIMIT__MAX_PER_SECOND, pacer_ready_at(&pusher->pacer)};
    if (pusher->endpoint && endpoint_limit(pusher->endpoint) == LIMIT__RETRY_AFTER) {
        struct halt asked = sending_held_by_window(pusher->endpoint, now);
        if (asked.until != NEVER && asked.until > rest.until)
            rest = asked;
    }
    return rest.until > pusher->feed.inherited.until ? rest : pusher->feed.inherited;
}

static void report(struct pusher *pusher, struct halt halt, micros now)
{
    int window = 0;
    if (pusher->endpoint) {
        Limit limit = endpoint_limit(pusher->endpoint);
        bool is_stopped = halt.limit != LIMIT__CREDENTIALS &&
                          (limit == LIMIT__ENDPOINT_DOWN || limit == LIMIT__RETRY_AFTER);
        window = is_stopped ? 1 : window_size(&pusher->endpoint->window); /* probes go singly */
        halt.limit = is_stopped ? limit : halt.limit;
    }
    pusher->reporter.rest = rest_owed(pusher, now);
    reporter_note_state(&pusher->reporter, halt, window, sending_in_flight(pusher));
}

static void drop_old_endpoints(struct pusher *pusher)
{
    for (struct endpoint **link = &pusher->endpoint->next, *old; (old = *link);) {
        if (window_in_flight(&old->window) > 0) {
            link = &old->next;
        } else {
            *link = old->next;
            endpoint_free(old);
        }
    }
}

static void take_settings(struct pusher *pusher, const Record *record)
{
    const Subscription *settings = record->subscription;
    feed_empty(&pusher->feed);
    pusher->feed.inherited.until = 0;
    pacer_set_rate(&pusher->pacer, settings->delivery ? settings->delivery->max_per_second : 0);
    if (pusher->endpoint)
        window_set_cap(&pusher->endpoint->window, sending_cap(settings));
}

/* Follows a change to the subscription or to the gateway's credentials. */
static void take_credentials(struct pusher *pusher, const Record *record)
{
    struct push_commons *commons = pusher->commons;
    struct signer *old = pusher->signer;
    pusher->signer = signer_new(commons->credentials, record, &commons->tokens, pusher->pump);
    signer_free(old);
    pusher->has_new_credentials = pusher->lacks_credentials = false;
    if (pusher->endpoint &&
        !endpoint_serves(pusher->endpoint, record, pusher->commons->credentials))
        sending_open_endpoint(pusher, record);
}

/* The subscription is another worker's now, or nobody's. Ownership is given up last, so that the
 * next owner's POSTs never overlap ours. */
static void wind_down(struct pusher *pusher, bool is_gone)
{
    feed_empty(&pusher->feed);
    if (is_gone)
        pusher_abort(pusher);
    if (!ledger_is_behind(&pusher->ledger) && !pusher->ledger.in_flight)
        ledger_flush(&pusher->ledger);
    if (pusher->feed.is_fetching || pusher->reporter.is_writing ||
        !ledger_is_settled(&pusher->ledger))
        return;

    /* While this gateway lives, nobody else can take what Redis has not heard it give up. */
    bool must_repeat =
        pusher->reporter.has_failed && !fleet_is_retired(pusher->commons->queue->fleet);
    if (is_gone || (pusher->has_resigned && !must_repeat)) {
        pusher->commons->finished(pusher->commons, pusher->subscription);
    } else if (pusher->has_resigned) {
        pusher->has_resigned = false;
        timer_set(pusher->pump, WAIT_TO_RESIGN_AGAIN);
    } else {
        pusher->has_resigned = true;
        reporter_resign(&pusher->reporter);
    }
}

static void pump(void *arg)
{
    struct pusher *pusher = arg;
    struct queue *queue = pusher->commons->queue;
    const struct resource *resource = sending_resource(pusher);
    if (pusher->was_stirred)
        pusher->is_mine = fleet_is_mine(queue->fleet, pusher->subscription);
    pusher->was_stirred = false;
    if (!resource || !resource_pushes(resource) || !pusher->is_mine) {
        feed_pass_turn(&pusher->feed);
        wind_down(pusher, !resource);
        return;
    }
    pusher->has_resigned = false;

    const Record *record = resource->record;
    bool has_new_settings = record->updated != pusher->settings_updated;
    if (has_new_settings)
        take_settings(pusher, record);
    if (has_new_settings || pusher->has_new_credentials)
        take_credentials(pusher, record);
    pusher->settings_updated = record->updated;

    micros now = clock_now(), wake_at = NEVER;
    struct halt halt = {LIMIT__NOTHING_TO_SEND, NEVER};
    if (record->paused || !fleet_is_alive(queue->fleet, now) ||
        catalog_is_busy(queue->catalog, record->id, JOB__TASK__SEEK)) {
        feed_empty(&pusher->feed);
    } else {
        micros stale_at = feed_drop_stale(&pusher->feed, now);
        halt = sending_run(pusher, record);
        micros fetch_at = NEVER;
        if (restock_is_futile(pusher, now))
            halt = sending_held_by_window(pusher->endpoint, now);
        else
            fetch_at = restock(pusher, halt, now);
        wake_at = MIN(MIN(stale_at, fetch_at), halt.until);
    }
    feed_pass_turn(&pusher->feed);
    if (pusher->endpoint)
        drop_old_endpoints(pusher);
    if (pusher->feed.has_had_work)
        report(pusher, halt, now);
    timer_set(pusher->pump, wake_at == NEVER ? NEVER : wake_at - clock_now());
}

struct pusher *pusher_new(struct push_commons *commons, uint64_t subscription)
{
    struct pusher *pusher = NEW(struct pusher);
    pusher->commons = commons;
    pusher->subscription = subscription;
    pusher->pump = timer_new(commons->queue->base, pump, pusher);
    ledger_init(&pusher->ledger, commons->queue, subscription, &commons->budget, pusher->pump);
    feed_init(&pusher->feed, &pusher->ledger, &commons->turns);
    reporter_init(&pusher->reporter, commons->queue, subscription, pusher->pump);
    return pusher;
}

void pusher_stir(struct pusher *pusher)
{
    pusher->was_stirred = true;
    feed_stir(&pusher->feed);
    timer_soon(pusher->pump);
}

void pusher_renew_credentials(struct pusher *pusher)
{
    pusher->has_new_credentials = true;
    timer_soon(pusher->pump);
}

void pusher_free(struct pusher *pusher)
{
    pusher_abort(pusher);
    signer_free(pusher->signer);
    feed_destroy(&pusher->feed);
    ledger_destroy(&pusher->ledger);
    reporter_destroy(&pusher->reporter);
    timer_free(pusher->pump);
    free(pusher);
}
