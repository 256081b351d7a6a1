#include "push/sending.h"

#include "base/timer.h"
#include "model/validate.h"
#include "queue/metering.h"

/* After these many POSTs, other subscriptions get their turn. */
#define TURN 64

#define WAIT_AFTER_NOT_SENT (5 * MILLISECOND)

/* Only a change of settings could help a message that cannot be sent. */
#define WAIT_AFTER_REFUSAL DAY

const struct resource *sending_resource(const struct pusher *pusher)
{
    return catalog_attached(pusher->commons->queue->catalog, pusher->subscription, NULL);
}

int sending_cap(const Subscription *settings)
{
    int cap = settings->delivery ? settings->delivery->max_in_flight : 0;
    return cap > 0 ? cap : DEFAULT_MAX_IN_FLIGHT;
}

bool sending_retries_timeouts(const Subscription *settings)
{
    return policy_verdict(settings, 0, true) == VERDICT_RETRY;
}

/* It uses no attempt. But the window must hear of an endpoint that declines, or we would loop. */
static void take_back(struct pusher *pusher, const struct resource *resource, struct parcel *parcel,
                      const struct outcome *outcome, micros now)
{
    enum window_outcome health =
        resource ? endpoint_health(outcome, VERDICT_RETRY) : WINDOW_WITHDRAWN;
    window_finish(&parcel->endpoint->window, parcel->ticket, health, 0, now);
    if (health != WINDOW_WITHDRAWN)
        reporter_note_attempt(&pusher->reporter, resource->record->subscription, parcel, outcome,
                              VERDICT_RETRY, now);
    ledger_close(&pusher->ledger, parcel, SETTLE_RELEASE, 0, NULL);
    pusher->backs_off_until = now + WAIT_AFTER_NOT_SENT;
}

/* As in Pub/Sub's push_request_count. */
static const char *response_class(const struct outcome *outcome, enum verdict verdict)
{
    if (verdict == VERDICT_ACK)
        return "ack";
    if (outcome->kind == OUTCOME_TIMED_OUT)
        return "deadline_exceeded";
    if (outcome->status / 100 == 4)
        return "remote_server_4xx";
    if (outcome->status / 100 == 5)
        return "remote_server_5xx";
    return outcome->status || outcome->kind == OUTCOME_MALFORMED ? "invalid" : "unreachable";
}

static void count_post(struct meter *meter, const struct parcel *parcel,
                       const struct outcome *outcome, enum verdict verdict, micros now)
{
    struct metric_labels response = {response_class(outcome, verdict),
                                     outcome_kind_name(outcome->kind), outcome->status};
    meter_count(meter, METRIC_SENT, NO_LABELS, 1);
    meter_count(meter, METRIC_PUSH_REQUESTS, response, 1);
    meter_observe(meter, METRIC_PUSH_LATENCY, now - parcel->sent_at);
    if (verdict == VERDICT_ACK)
        meter_observe(meter, METRIC_DELIVERY_LATENCY, clock_redis() - (micros)parcel->message_id);
}

static void conclude(struct pusher *pusher, struct parcel *parcel, const struct outcome *outcome)
{
    static const enum settle_action actions[] = {[VERDICT_ACK] = SETTLE_ACK,
                                                 [VERDICT_RETRY] = SETTLE_FAIL,
                                                 [VERDICT_DEAD_LETTER] = SETTLE_REJECT};
    const struct resource *resource = sending_resource(pusher);
    micros now = clock_now();
    if (!resource || !outcome_is_attempt(outcome)) {
        take_back(pusher, resource, parcel, outcome, now);
        return;
    }
    const Subscription *settings = resource->record->subscription;
    enum verdict verdict =
        policy_verdict(settings, outcome->status, outcome->kind == OUTCOME_TIMED_OUT);
    enum window_outcome health = endpoint_health(outcome, verdict);
    window_set_multiplexed(&parcel->endpoint->window,
                           channel_is_multiplexed(parcel->endpoint->channel));
    window_finish(&parcel->endpoint->window, parcel->ticket, health, outcome->retry_after, now);
    pusher->answered_at = outcome->kind == OUTCOME_REPLIED ? now : 0;
    reporter_note_attempt(&pusher->reporter, settings, parcel, outcome, verdict, now);
    count_post(metering_of(pusher->commons->queue, resource), parcel, outcome, verdict, now);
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

void sending_open_endpoint(struct pusher *pusher, const Record *record)
{
    struct endpoint *old = pusher->endpoint;
    pusher->endpoint =
        endpoint_new(pusher, pusher->commons->sender, record, pusher->commons->credentials,
                     sending_cap(record->subscription));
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

struct halt sending_held_by_window(const struct endpoint *endpoint, micros now)
{
    return (struct halt){endpoint_limit(endpoint), window_wake_at(&endpoint->window, now)};
}

int sending_in_flight(const struct pusher *pusher)
{
    int in_flight = 0;
    for (const struct endpoint *each = pusher->endpoint; each; each = each->next)
        in_flight += window_in_flight(&each->window);
    return in_flight;
}

struct halt sending_run(struct pusher *pusher, const Record *record)
{
    const Subscription *settings = record->subscription;
    if (!pusher->endpoint && pusher->feed.count > 0)
        sending_open_endpoint(pusher, record);
    struct endpoint *endpoint = pusher->endpoint;

    for (int sent = 0; endpoint && follow_preference(pusher) && pusher->feed.count > 0; sent++) {
        micros now = clock_now();
        if (sent == TURN || now < pusher->backs_off_until)
            return (struct halt){pusher->reporter.current.limited_by,
                                 MAX(now, pusher->backs_off_until)};
        if (now < pacer_ready_at(&pusher->pacer))
            return (struct halt){LIMIT__MAX_PER_SECOND, pacer_ready_at(&pusher->pacer)};
        if (now < pusher->feed.inherited.until)
            return pusher->feed.inherited;
        if (endpoint->next && sending_in_flight(pusher) >= sending_cap(settings))
            return (struct halt){LIMIT__MAX_IN_FLIGHT, NEVER};
        struct parcel *parcel = choose(pusher, now);
        if (!parcel)
            return sending_held_by_window(endpoint, now);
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

/* The endpoint may have acted on a POST that is cut off. Where the operator has said that a timeout
 * must not be retried, neither is this. */
void sending_abort(struct pusher *pusher)
{
    const struct resource *resource = sending_resource(pusher);
    bool is_final = resource && !sending_retries_timeouts(resource->record->subscription);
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
