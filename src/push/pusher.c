#include "push/pusher.h"

#include <math.h>

#include "base/memory.h"
#include "base/timer.h"
#include "model/validate.h"
#include "push/endpoint.h"
#include "push/pacer.h"
#include "push/reporter.h"
#include "queue/catalog.h"
#include "queue/fleet.h"

/* After these many POSTs, other subscriptions get their turn. */
#define TURN 64

/* The stock holds about what was sent in this much time, within these bounds. */
#define LOOKAHEAD (100 * MILLISECOND)
#define LEAST_AHEAD 2
#define MOST_AHEAD 512

#define WAIT_AFTER_NOT_SENT (5 * MILLISECOND)
#define WAIT_TO_RESIGN_AGAIN (250 * MILLISECOND)

/* Only a change of settings could help a message that cannot be sent. */
#define WAIT_AFTER_REFUSAL DAY

struct pusher {
    struct push_commons *commons;
    uint64_t subscription;
    struct timer *pump;

    struct ledger ledger;
    struct feed feed;
    struct reporter reporter;
    struct pacer pacer;
    struct endpoint *endpoint; /* NULL until there is something to send */
    struct signer *signer;     /* NULL without credentials */

    bool was_stirred, is_mine, has_resigned, has_new_credentials, lacks_credentials;
    micros settings_updated;
    enum window_preference preference; /* that the stock was fetched by */
    micros rest_until;
    micros launched_at;
    micros answered_at; /* of the latest outcome, if it was a reply, else 0 */
    double recently_sent;
    micros counted_at;
};

static const struct resource *resource_of(const struct pusher *pusher)
{
    return catalog_attached(pusher->commons->queue->catalog, pusher->subscription, NULL);
}

static int max_in_flight(const Subscription *settings)
{
    int cap = settings->delivery ? settings->delivery->max_in_flight : 0;
    return cap > 0 ? cap : DEFAULT_MAX_IN_FLIGHT;
}

static void conclude(struct pusher *pusher, struct parcel *parcel, const struct outcome *outcome)
{
    static const enum settle_action actions[] = {[VERDICT_ACK] = SETTLE_ACK,
                                                 [VERDICT_RETRY] = SETTLE_FAIL,
                                                 [VERDICT_DEAD_LETTER] = SETTLE_REJECT};
    const struct resource *resource = resource_of(pusher);
    micros now = clock_now();
    if (!resource || outcome->kind == OUTCOME_NOT_SENT) {
        window_finish(&parcel->endpoint->window, parcel->ticket, WINDOW_WITHDRAWN, 0, now);
        ledger_close(&pusher->ledger, parcel, SETTLE_RELEASE, 0, NULL);
        pusher->rest_until = now + WAIT_AFTER_NOT_SENT;
        return;
    }
    const Subscription *settings = resource->record->subscription;
    enum verdict verdict =
        policy_verdict(settings, outcome->status, outcome->kind == OUTCOME_TIMED_OUT);
    enum window_outcome health = endpoint_health(outcome, verdict);
    window_finish(&parcel->endpoint->window, parcel->ticket, health, outcome->retry_after, now);
    pusher->answered_at = outcome->kind == OUTCOME_REPLIED ? now : 0;
    reporter_note_attempt(&pusher->reporter, settings, parcel, outcome, verdict, now);
    if (outcome->status == 401 && pusher->signer && parcel->endpoint == pusher->endpoint)
        signer_note_rejection(pusher->signer, parcel->sent_at, now);

    bool acked = verdict == VERDICT_ACK;
    ledger_close(&pusher->ledger, parcel, actions[verdict], acked ? 0 : outcome->retry_after,
                 acked ? NULL : outcome->reason);
    /* With nothing else to send, a retry or the key's next message is waiting on this. */
    if (pusher->feed.count == 0 && (!acked || settings->enable_message_ordering))
        ledger_hurry(&pusher->ledger);
}

static void on_outcome(void *arg, const struct outcome *outcome)
{
    struct parcel *parcel = arg;
    struct pusher *pusher = parcel->endpoint->pusher;
    conclude(pusher, parcel, outcome);
    timer_soon(pusher->pump);
}

static void on_unloaded(void *arg)
{
    struct parcel *parcel = arg;
    ledger_unload(&parcel->endpoint->pusher->ledger, parcel);
}

static void on_room(void *arg)
{
    struct pusher *pusher = arg;
    timer_soon(pusher->pump);
}

static void launch(struct pusher *pusher, const Subscription *settings, struct parcel *parcel,
                   micros now)
{
    struct endpoint *endpoint = pusher->endpoint;
    feed_take(&pusher->feed, parcel);
    parcel->endpoint = endpoint;
    parcel->sent_at = pusher->launched_at = now;
    parcel->ticket = window_send(&endpoint->window, parcel->attempt, now);
    pacer_send(&pusher->pacer, now);
    pusher->recently_sent++;
    ledger_launch(&pusher->ledger, parcel);
    if (pusher->signer)
        signer_sign(pusher->signer, parcel->message_id, &parcel->request, &parcel->secrets);
    parcel->request.on_unloaded = on_unloaded;
    parcel->request.arg = parcel;
    channel_post(endpoint->channel, &parcel->request, settings->ack_deadline_seconds * SECOND,
                 on_outcome, parcel);
}

/* The endpoint never sees it, so it says nothing of the endpoint's health. */
static void set_aside(struct pusher *pusher, const Subscription *settings, struct parcel *parcel,
                      micros now)
{
    struct outcome outcome = outcome_failure(OUTCOME_UNSENDABLE, parcel->refusal);
    bool is_final = settings->dead_letter_policy;
    feed_take(&pusher->feed, parcel);
    parcel->sent_at = now;
    reporter_note_attempt(&pusher->reporter, settings, parcel, &outcome,
                          is_final ? VERDICT_DEAD_LETTER : VERDICT_RETRY, now);
    ledger_close(&pusher->ledger, parcel, is_final ? SETTLE_REJECT : SETTLE_FAIL,
                 is_final ? 0 : WAIT_AFTER_REFUSAL, outcome.reason);
    pusher->recently_sent++;
}

static void open_endpoint(struct pusher *pusher, const Record *record)
{
    struct endpoint *old = pusher->endpoint;
    pusher->endpoint =
        endpoint_new(pusher, pusher->commons->sender, record, pusher->commons->credentials,
                     max_in_flight(record->subscription));
    pusher->endpoint->next = old;
}

static bool can_sign(struct pusher *pusher, micros now, micros *retry_at)
{
    const char *obstacle = pusher->signer ? signer_prepare(pusher->signer, now, retry_at) : NULL;
    pusher->lacks_credentials = obstacle;
    if (obstacle)
        reporter_note_obstacle(&pusher->reporter, obstacle);
    return !obstacle;
}

static struct parcel *choose(struct pusher *pusher, micros now)
{
    struct feed *feed = &pusher->feed;
    bool retries_first = pusher->preference == WINDOW_RETRIES_FIRST;
    struct parcel *choices[] = {retries_first ? feed->retries : feed->fresh,
                                retries_first ? feed->fresh : feed->retries};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (choices[i] && window_admits(&pusher->endpoint->window, choices[i]->attempt, now))
            return choices[i];
    return NULL;
}

/* Returns false if the stock was fetched for another preference, and so has been given back. */
static bool follow_preference(struct pusher *pusher)
{
    enum window_preference preference = window_preference(&pusher->endpoint->window);
    if (preference == pusher->preference)
        return true;
    pusher->preference = preference;
    feed_empty(&pusher->feed);
    feed_stir(&pusher->feed);
    return false;
}

static struct halt held_by_window(const struct endpoint *endpoint, micros now)
{
    return (struct halt){endpoint_limit(endpoint), window_wake_at(&endpoint->window, now)};
}

/* Those to endpoints that have been replaced count too: it may well be the same server. */
static int count_in_flight(const struct pusher *pusher)
{
    int in_flight = 0;
    for (const struct endpoint *each = pusher->endpoint; each; each = each->next)
        in_flight += window_in_flight(&each->window);
    return in_flight;
}

static struct halt send_stock(struct pusher *pusher, const Record *record)
{
    const Subscription *settings = record->subscription;
    if (!pusher->endpoint && pusher->feed.count > 0)
        open_endpoint(pusher, record);
    struct endpoint *endpoint = pusher->endpoint;

    for (int sent = 0; endpoint && follow_preference(pusher) && pusher->feed.count > 0; sent++) {
        micros now = clock_now();
        if (sent == TURN || now < pusher->rest_until)
            return (struct halt){pusher->reporter.current.limited_by, MAX(now, pusher->rest_until)};
        if (now < pacer_ready_at(&pusher->pacer))
            return (struct halt){LIMIT__MAX_PER_SECOND, pacer_ready_at(&pusher->pacer)};
        if (now < pusher->feed.inherited.until)
            return pusher->feed.inherited;
        if (endpoint->next && count_in_flight(pusher) >= max_in_flight(settings))
            return (struct halt){LIMIT__MAX_IN_FLIGHT, NEVER};
        struct parcel *parcel = choose(pusher, now);
        if (!parcel)
            return held_by_window(endpoint, now);
        if (parcel->refusal) {
            set_aside(pusher, settings, parcel, now);
            continue;
        }
        micros retry_at;
        if (!can_sign(pusher, now, &retry_at))
            return (struct halt){LIMIT__CREDENTIALS, retry_at};
        if (!channel_has_room(endpoint->channel)) {
            channel_wait_for_room(endpoint->channel, on_room, pusher);
            return (struct halt){LIMIT__GATEWAY_BUDGET, NEVER};
        }
        launch(pusher, settings, parcel, now);
    }
    if (pusher->lacks_credentials) /* the stock went stale meanwhile */
        return (struct halt){LIMIT__CREDENTIALS, NEVER};
    return (struct halt){pusher->feed.lacks_budget ? LIMIT__GATEWAY_BUDGET : LIMIT__NOTHING_TO_SEND,
                         NEVER};
}

static bool admits_fresh(struct pusher *pusher, micros now)
{
    return !pusher->endpoint ||
           window_admits(&pusher->endpoint->window, (struct window_message){.attempt = 1}, now);
}

/* Stock for a window that stands still would only go stale and be fetched again. */
static bool is_stuck(struct pusher *pusher, micros now)
{
    return pusher->feed.count == 0 && now >= pusher->feed.more_at &&
           now - pusher->launched_at >= PARCEL_STALE && !admits_fresh(pusher, now);
}

static bool is_proven(const struct pusher *pusher, micros now)
{
    const struct parcel *oldest = pusher->ledger.in_flight;
    return pusher->answered_at > 0 &&
           (!oldest || now - MAX(pusher->answered_at, oldest->sent_at) < PARCEL_STALE);
}

/* Returns when to look again. */
static micros restock(struct pusher *pusher, struct halt halt, micros now)
{
    struct feed *feed = &pusher->feed;
    pusher->recently_sent *= exp((double)(pusher->counted_at - now) / LOOKAHEAD);
    pusher->counted_at = now;
    feed->is_proven = is_proven(pusher, now);

    /* The window may take a fresh message where it holds the retries back. */
    bool misses_fresh = !feed->fresh && feed->may_have_fresh && admits_fresh(pusher, now);
    if (pusher->preference == WINDOW_NEWEST_FRESH_FIRST)
        return feed->fresh || (feed->count >= LEAST_AHEAD && !misses_fresh)
                   ? NEVER
                   : feed_fetch(feed, LEASE_NEWEST_FIRST, 1, now);

    size_t ahead = (size_t)MIN(MAX(pusher->recently_sent, LEAST_AHEAD), MOST_AHEAD), vacant = 0;
    const struct window *window = pusher->endpoint ? &pusher->endpoint->window : NULL;
    if (window && halt.limit == LIMIT__NOTHING_TO_SEND)
        vacant = (size_t)MAX(window_size(window) - window_in_flight(window), 0);

    bool retries_first = pusher->preference == WINDOW_RETRIES_FIRST;
    if (feed->count <= ahead / 2)
        return feed_fetch(feed, retries_first ? LEASE_RETRIES_FIRST : LEASE_OLDEST_FIRST,
                          vacant + ahead - feed->count, now);
    if (misses_fresh || (!feed->fresh && feed->count <= ahead))
        return feed_fetch(feed, LEASE_OLDEST_FIRST, ahead, now);
    return NEVER;
}

/* What the next owner must wait out, should there be one. */
static struct halt rest_owed(const struct pusher *pusher, micros now)
{
    struct halt rest = {LIMIT__MAX_PER_SECOND, pacer_ready_at(&pusher->pacer)};
    if (pusher->endpoint && endpoint_limit(pusher->endpoint) == LIMIT__RETRY_AFTER) {
        struct halt asked = held_by_window(pusher->endpoint, now);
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
    reporter_note_state(&pusher->reporter, halt, window, count_in_flight(pusher));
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
        window_set_cap(&pusher->endpoint->window, max_in_flight(settings));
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
        open_endpoint(pusher, record);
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
    const struct resource *resource = resource_of(pusher);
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
        halt = send_stock(pusher, record);
        micros fetch_at = NEVER;
        if (is_stuck(pusher, now))
            halt = held_by_window(pusher->endpoint, now);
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

/* The endpoint may have acted on a POST that is cut off. Where the operator has said that a timeout
 * must not be retried, neither is this. */
void pusher_abort(struct pusher *pusher)
{
    const struct resource *resource = resource_of(pusher);
    bool is_final =
        resource && policy_verdict(resource->record->subscription, 0, true) != VERDICT_RETRY;
    for (struct parcel *parcel; (parcel = pusher->ledger.in_flight);) {
        bool counts = is_final && channel_has_sent(parcel->endpoint->channel, parcel);
        struct outcome outcome =
            outcome_failure(counts ? OUTCOME_TIMED_OUT : OUTCOME_NOT_SENT, "the gateway shut down");
        conclude(pusher, parcel, &outcome);
        timer_soon(pusher->pump);
    }

    for (struct endpoint *endpoint; (endpoint = pusher->endpoint);) {
        pusher->endpoint = endpoint->next;
        endpoint_free(endpoint);
    }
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
