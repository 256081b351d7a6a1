#include "api/diagnosis.h"

#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "model/names.h"
#include "model/stand_in.h"
#include "model/times.h"
#include "model/wire.h"
#include "push/transport/outcome.h"

/* These many attempts that all end alike have one cause. */
#define PLAIN_STREAK 3

static Limit find_limit(const Record *record, const struct backlog *backlog)
{
    Limit reported = backlog->report ? backlog->report->limited_by : LIMIT__NOTHING_TO_SEND;
    if (record->paused)
        return LIMIT__PAUSED;
    if (backlog->frozen)
        return LIMIT__SEEK;
    if (backlog->messages == 0)
        return LIMIT__NOTHING_TO_SEND;
    if (backlog->doomed == backlog->messages)
        return LIMIT__DEAD_LETTER_TOPIC;
    if (!record->subscription->push_config->push_endpoint[0])
        return LIMIT__SUBSCRIBERS;
    if (reported != LIMIT__NOTHING_TO_SEND)
        return reported;
    if (backlog->blocked > 0)
        return LIMIT__ORDERING;
    return backlog->waiting > 0 ? LIMIT__BACKOFF : LIMIT__NOTHING_TO_SEND;
}

static const char *const causes[] = {
    [LIMIT__NOTHING_TO_SEND] = "nothing is held back",
    [LIMIT__SLOW_START] = "the window is still growing",
    [LIMIT__ENDPOINT_OVERLOADED] = "the endpoint fails or slows down when it is sent more",
    [LIMIT__ENDPOINT_DOWN] = "the endpoint is down, so only probes are sent",
    [LIMIT__RETRY_AFTER] = "the endpoint asked for a pause with Retry-After",
    [LIMIT__MAX_IN_FLIGHT] = "delivery.max_in_flight is reached",
    [LIMIT__MAX_PER_SECOND] = "delivery.max_per_second is reached",
    [LIMIT__ORDERING] = "messages wait for earlier ones with their ordering key",
    [LIMIT__PAUSED] = "the subscription is paused",
    [LIMIT__BACKOFF] = "messages wait for their retry or delivery time",
    [LIMIT__GATEWAY_BUDGET] =
        "the subscription has its share of the gateway's connections or memory",
    [LIMIT__DEAD_LETTER_TOPIC] = "all of them wait to be dead-lettered",
    [LIMIT__SUBSCRIBERS] = "they go as fast as subscribers pull and ack them",
    [LIMIT__SEEK] = "a seek is under way",
    [LIMIT__CREDENTIALS] = "messages wait for a credential",
};

static void add_age(struct buffer *out, micros age)
{
    if (age < 2 * MINUTE)
        buffer_printf(out, "%" PRId64 " s", age / SECOND);
    else if (age < 2 * HOUR)
        buffer_printf(out, "%" PRId64 " min", age / MINUTE);
    else
        buffer_printf(out, "%" PRId64 " h", age / HOUR);
}

static void summarize(struct buffer *out, const SubscriptionStatus *status,
                      const struct backlog *backlog)
{
    if (status->backlog == 0) {
        buffer_add_text(out, status->paused ? "Paused, with nothing to send." : "Nothing to send.");
        return;
    }
    buffer_printf(out, "%" PRId64 " %s owed, the oldest for ", status->backlog,
                  status->backlog == 1 ? "message is" : "messages are");
    add_age(out, duration_micros(status->oldest_age));
    if (status->window > 0)
        buffer_printf(out, ", with %d in flight in a window of %d", status->in_flight,
                      status->window);
    buffer_printf(out, ": %s", causes[status->limited_by]);
    if (status->limited_by == LIMIT__CREDENTIALS)
        buffer_printf(out, "; %s", backlog->report->obstacle);

    if (backlog->report && backlog->report->failures_in_a_row > 0 && backlog->failure_count > 0) {
        const Attempt *last = backlog->failures[0];
        if (last->status)
            buffer_printf(out, "; the last attempt got HTTP %d", last->status);
        else
            buffer_printf(out, "; the last attempt failed (%s)", last->error);
    }
    buffer_add_text(out, ".");
}

static const char *advice_for_status(int status)
{
    if (status == 401 || status == 403)
        return "The endpoint does not accept the gateway's requests: check what authentication it "
               "asks for.";
    if (status == 404 || status == 405 || status == 410)
        return "Check that push_endpoint has the right path, and that it takes POST.";
    if (status / 100 == 3)
        return "Redirects are not followed: set push_endpoint to where this one leads.";
    if (status == 429 || status / 100 == 5)
        return "Look at the endpoint's own logs. Delivery resumes by itself when it recovers.";
    return "The endpoint refuses what it is sent: see its replies, or map the status in "
           "delivery.on_status.";
}

static bool ended_as(const Attempt *attempt, enum outcome_kind kind)
{
    return strcmp(attempt->error_kind, outcome_kind_name(kind)) == 0;
}

static bool has_credentials(const Subscription *settings)
{
    size_t stand_ins = stand_in_written(settings) ? 1 : 0;
    return settings->delivery && settings->delivery->n_credentials > stand_ins;
}

static void advise_on_failures(struct buffer *out, const Subscription *settings,
                               const Attempt *last)
{
    if (last->status)
        buffer_printf(out, "Every recent attempt got HTTP %d. %s", last->status,
                      advice_for_status(last->status));
    else if (ended_as(last, OUTCOME_FORBIDDEN) || ended_as(last, OUTCOME_PROXY_FAILED))
        buffer_printf(out, "No recent attempt left the gateway (%s). Check the `egress` settings.",
                      last->error);
    else if (ended_as(last, OUTCOME_UNSENDABLE))
        buffer_add_text(out, "Recent messages hold requests that are unsafe to replay: check what "
                             "publishes them.");
    else if (ended_as(last, OUTCOME_TIMED_OUT))
        buffer_printf(out,
                      "Every recent attempt timed out. If the endpoint needs more than %d s, raise "
                      "ack_deadline_seconds.",
                      settings->ack_deadline_seconds);
    else if (ended_as(last, OUTCOME_BAD_CERTIFICATE))
        buffer_add_text(out, "The endpoint's certificate is not trusted. Renew it, or add its "
                             "authority to egress.ca_file.");
    else if (ended_as(last, OUTCOME_NO_HTTP2))
        buffer_add_text(out, "The endpoint does not speak HTTP/2: unset delivery.http_version.");
    else if (ended_as(last, OUTCOME_RESET) && has_credentials(settings))
        buffer_add_text(out, "The endpoint closes every connection without a reply. If it is sent "
                             "a client certificate, check that it trusts that one.");
    else
        buffer_printf(out,
                      "Every recent attempt failed (%s). Check push_endpoint, and that the service "
                      "is running.",
                      last->error);
}

static void advise(struct buffer *out, const Subscription *settings, const struct backlog *backlog,
                   bool can_dead_letter)
{
    if (settings->detached)
        buffer_add_text(out, "The subscription is detached, and gets no more messages.");
    else if (backlog->missing_key)
        buffer_add_text(out, backlog->missing_key);
    else if (backlog->doomed > 0 && settings->dead_letter_policy && !can_dead_letter)
        buffer_printf(out,
                      "Dead letters wait here because nothing would keep them: %s needs to exist, "
                      "with a subscription.",
                      settings->dead_letter_policy->dead_letter_topic);
    else if (backlog->report && backlog->report->failures_in_a_row >= PLAIN_STREAK &&
             backlog->failure_count > 0)
        advise_on_failures(out, settings, backlog->failures[0]);
}

/* It takes a message that is due and an owner that is free to send it. */
static micros next_attempt(const SubscriptionStatus *status, const struct backlog *backlog)
{
    if (status->limited_by == LIMIT__PAUSED || backlog->messages == 0)
        return 0;
    bool has_untried = backlog->messages >
                       backlog->waiting + backlog->doomed + backlog->blocked + status->in_flight;
    micros due = has_untried ? MIN(backlog->next_due, backlog->now) : backlog->next_due;
    micros time = MAX(due, backlog->report ? backlog->report->next_attempt : 0);
    return time > 0 ? MAX(time, backlog->now) : 0;
}

SubscriptionStatus *diagnose(const struct catalog *catalog, const struct resource *resource,
                             const struct backlog *backlog, struct arena *arena)
{
    const Record *subscription = resource->record;
    const struct resource *topic = resource->slot->topic;
    SubscriptionStatus *status = wire_new(&subscription_status__descriptor, arena);
    const Report *report = backlog->report;
    bool pushes = subscription->subscription->push_config->push_endpoint[0];
    status->subscription = arena_text(arena, subscription->name);
    status->topic = arena_text(arena, topic ? topic->record->name : NAME_DELETED_TOPIC);
    status->push = pushes;
    status->limited_by = find_limit(subscription, backlog);
    status->backlog = backlog->messages;
    status->backlog_bytes = backlog->bytes;
    if (backlog->oldest > 0)
        status->oldest_age = duration_new(MAX(backlog->now - backlog->oldest, 0), arena);
    status->window = report ? report->window : 0;
    status->in_flight = (int32_t)MIN(backlog->leased, !pushes  ? INT32_MAX
                                                      : report ? report->in_flight
                                                               : 0);
    micros next = next_attempt(status, backlog);
    if (next > 0)
        status->next_attempt_time = timestamp_new(next, arena);
    status->paused = subscription->paused;
    status->dead_letters_waiting = backlog->doomed;
    status->acked = backlog->acked;
    status->dead_lettered = backlog->dead_lettered;
    status->expired = backlog->expired;
    if (pushes && report && report->latency > 0)
        status->latency = duration_new(report->latency, arena);
    status->failed = backlog->failed;
    status->recent_failures = ARENA_ARRAY(arena, Attempt *, backlog->failure_count);
    status->n_recent_failures = backlog->failure_count;
    for (size_t i = 0; i < backlog->failure_count; i++)
        status->recent_failures[i] = wire_copy(backlog->failures[i], arena);

    struct buffer text = {0};
    summarize(&text, status, backlog);
    status->summary = arena_copy(arena, text.data, text.size);
    text.size = 0;
    advise(&text, subscription->subscription, backlog,
           catalog_dead_letter_topic(catalog, resource));
    status->advice = arena_copy(arena, text.data, text.size);
    buffer_clear(&text);
    return status;
}
