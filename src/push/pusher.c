#include "push/pusher.h"

#include "base/memory.h"
#include "base/timer.h"
#include "model/stand_in.h"
#include "model/wire.h"
#include "push/restock.h"
#include "push/sending.h"
#include "queue/fleet.h"

#define SLOW_POST (2 * SECOND)

/* The rest that a next owner must keep is the longest of the pacer's, a Retry-After and the last
 * owner's. A Retry-After outlives an endpoint that was dropped when its POSTs were cut off. */
static void note_rest(struct pusher *pusher)
{
    struct halt rest = {LIMIT__MAX_PER_SECOND, pacer_ready_at(&pusher->pacer)};
    struct halt asked = pusher->tenure.rest;
    if (pusher->endpoint)
        asked = (struct halt){LIMIT__RETRY_AFTER, window_paused_until(&pusher->endpoint->window)};
    if (asked.limit == LIMIT__RETRY_AFTER && asked.until > rest.until)
        rest = asked;
    pusher->tenure.rest = rest.until > pusher->feed.inherited.until ? rest : pusher->feed.inherited;
}

static void report(struct pusher *pusher, struct halt halt, micros now)
{
    int window = 0;
    if (pusher->endpoint) {
        struct halt held = sending_held_by_window(pusher->endpoint, now);
        bool is_stopped = halt.limit != LIMIT__CREDENTIALS &&
                          (held.limit == LIMIT__ENDPOINT_DOWN || held.limit == LIMIT__RETRY_AFTER);
        window = is_stopped ? 1 : window_size(&pusher->endpoint->window); /* probes go singly */
        if (is_stopped)
            halt = (struct halt){held.limit, halt.until == NEVER ? held.until : halt.until};
    }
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
    pusher->feed.inherited.until = pusher->tenure.rest.until = 0;
    tenure_note_new_settings(&pusher->tenure);
    pusher->ledger.is_ordered = settings->enable_message_ordering;
    pacer_set_rate(&pusher->pacer, settings->delivery ? settings->delivery->max_per_second : 0);
    if (pusher->endpoint)
        window_set_cap(&pusher->endpoint->window, sending_cap(settings));
}

static const Record *as_resolved(const struct pusher *pusher, const Record *stored)
{
    return pusher->resolved ? pusher->resolved : stored;
}

/* Returns the URL that has replaced the record's stand-in, or NULL. */
static const struct secret_url *resolve(struct pusher *pusher, const Record *stored)
{
    arena_clear(&pusher->arena);
    pusher->resolved = NULL;
    pusher->feed.resolved = NULL;
    const char *written = stand_in_written(stored->subscription);
    if (!written)
        return NULL;
    feed_empty(&pusher->feed); /* a request may be built on the URL as it was */
    feed_stir(&pusher->feed);
    const struct secret_url *url = credentials_find_url(pusher->commons->credentials, written);
    if (!url)
        return NULL;
    pusher->resolved = wire_copy(stored, &pusher->arena);
    stand_in_replace(pusher->resolved->subscription, arena_text(&pusher->arena, url->expanded));
    pusher->feed.resolved = pusher->resolved->subscription;
    return url;
}

/* Follows a change to the subscription or to the gateway's credentials. */
static void take_credentials(struct pusher *pusher, const Record *stored)
{
    const struct secret_url *url = resolve(pusher, stored);
    const Record *record = as_resolved(pusher, stored);
    struct push_commons *commons = pusher->commons;
    struct signer *old = pusher->signer;
    pusher->signer = signer_new(commons->credentials, record, url, &commons->tokens, pusher->pump);
    signer_free(old);
    pusher->has_new_credentials = pusher->lacks_credentials = false;
    if (pusher->endpoint &&
        !endpoint_serves(pusher->endpoint, record, pusher->commons->credentials))
        sending_open_endpoint(pusher, record);
}

/* Once this gateway may count as dead, a next owner's POSTs would come on top of its own. They are
 * cut off where that would break a cap or a key's order, unless that would be their last attempt.
 */
static void stand_aside(struct pusher *pusher, const Subscription *settings, micros now)
{
    const struct fleet *fleet = pusher->commons->queue->fleet;
    if (!pusher->ledger.in_flight || fleet_is_alive(fleet, now) || !fleet_has_others(fleet))
        return;
    bool has_cap = settings->delivery && settings->delivery->max_in_flight > 0;
    if ((has_cap || settings->enable_message_ordering) && sending_retries_timeouts(settings))
        pusher_abort(pusher);
}

/* The subscription is another worker's now, or nobody's. Ownership is given up last, so that the
 * next owner's POSTs never overlap ours. */
static void wind_down(struct pusher *pusher, bool is_gone, micros now)
{
    feed_empty(&pusher->feed);
    feed_pass_turn(&pusher->feed);
    note_rest(pusher);
    if (is_gone)
        pusher_abort(pusher);
    if (pusher->ledger.in_flight) {
        micros slow_at = pusher->ledger.in_flight->sent_at + SLOW_POST;
        timer_set(pusher->pump, slow_at > now ? slow_at - now : NEVER);
        return;
    }
    if (!ledger_is_behind(&pusher->ledger))
        ledger_flush(&pusher->ledger);
    if (pusher->feed.state == FEED_FETCHING || !ledger_is_settled(&pusher->ledger) ||
        !reporter_finish(&pusher->reporter))
        return;
    if (is_gone ? !pusher->tenure.is_sending : tenure_resign(&pusher->tenure, now))
        pusher->commons->finished(pusher->commons, pusher->subscription);
}

/* Nothing is sent while a subscription waits to move, so a slow POST puts the move off. */
static bool should_push(struct pusher *pusher, micros now)
{
    const struct fleet *fleet = pusher->commons->queue->fleet;
    const struct parcel *oldest = pusher->ledger.in_flight;
    if (pusher->was_stirred)
        pusher->is_mine = fleet_is_mine(fleet, pusher->subscription);
    pusher->was_stirred = false;
    if (tenure_is_resigning(&pusher->tenure))
        return false;
    return pusher->is_mine ||
           (oldest && now - oldest->sent_at >= SLOW_POST && !fleet_is_retired(fleet));
}

static void follow_settings(struct pusher *pusher, const Record *record)
{
    bool has_new_settings = record->updated != pusher->settings_updated;
    if (has_new_settings)
        take_settings(pusher, record);
    if (has_new_settings || pusher->has_new_credentials)
        take_credentials(pusher, record);
    pusher->settings_updated = record->updated;
}

/* An owner that did not resign may have sent a POST, unrecorded, as soon as its rest was over. */
static void follow_last_owner(struct pusher *pusher, micros now)
{
    const struct feed *feed = &pusher->feed;
    if (!feed->other_owner && pusher->is_seizing && feed->inherited.until <= now)
        pacer_send(&pusher->pacer, now);
    if (!feed->other_owner)
        pusher->is_seizing = false;
    else if (feed->state != FEED_FETCHING)
        pusher->is_seizing =
            tenure_contest(&pusher->tenure, feed->other_owner, feed->other_owner_since, now);
}

/* Returns when to look again. */
static micros push(struct pusher *pusher, const Record *record, micros now)
{
    struct queue *queue = pusher->commons->queue;
    micros wake_at = NEVER;
    struct halt halt = {LIMIT__NOTHING_TO_SEND, NEVER};
    if (record->paused || !fleet_is_alive(queue->fleet, now) ||
        catalog_is_busy(queue->catalog, record->id, JOB__TASK__SEEK)) {
        feed_empty(&pusher->feed);
    } else {
        follow_last_owner(pusher, now);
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
    note_rest(pusher);
    micros keep_at = tenure_keep(&pusher->tenure, now);
    return MIN(wake_at, keep_at);
}

static void pump(void *arg)
{
    struct pusher *pusher = arg;
    const struct resource *resource = sending_resource(pusher);
    micros now = clock_now();
    if (resource)
        stand_aside(pusher, resource->record->subscription, now);
    if (!resource || !resource_pushes(resource) || !should_push(pusher, now)) {
        wind_down(pusher, !resource, now);
        return;
    }
    follow_settings(pusher, resource->record);
    micros wake_at = push(pusher, as_resolved(pusher, resource->record), now);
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
    tenure_init(&pusher->tenure, commons->queue, subscription, pusher->pump);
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

void pusher_abort(struct pusher *pusher)
{
    sending_abort(pusher);
}

void pusher_free(struct pusher *pusher)
{
    pusher_abort(pusher);
    signer_free(pusher->signer);
    feed_destroy(&pusher->feed);
    ledger_destroy(&pusher->ledger);
    reporter_destroy(&pusher->reporter);
    timer_free(pusher->pump);
    arena_clear(&pusher->arena);
    free(pusher);
}
