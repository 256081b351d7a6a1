#include "push/reporter.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/timer.h"
#include "model/times.h"
#include "model/wire.h"
#include "push/credentials/scrub.h"
#include "queue/catalog.h"
#include "telemetry/log.h"

#define INTERVAL (200 * MILLISECOND)
#define INTERVAL_FOR_DRIFT SECOND
#define LOG_INTERVAL (10 * SECOND)

/* Attempts past these many between two writes are left out. */
#define MOST_FAILURES 32
#define MOST_ATTEMPTS 20000

static void plan(struct reporter *reporter)
{
    if (!reporter->is_planned)
        timer_set(reporter->timer, INTERVAL);
    reporter->is_planned = true;
}

static void on_written(void *arg, const struct error *err)
{
    struct reporter *reporter = arg;
    reporter->is_writing = false;
    if (err)
        reporter->written = (Report)REPORT__INIT;
    timer_soon(reporter->progress);
}

static void write_out(struct reporter *reporter, const Report *report)
{
    reporter->is_writing = true;
    history_write(reporter->queue, reporter->subscription, &reporter->history, report, on_written,
                  reporter);
}

/* As against figures that drift, which a busy subscription's always do. */
static bool has_news(const struct reporter *reporter)
{
    return reporter->history.count > 0 || reporter->has_new_obstacle ||
           reporter->current.limited_by != reporter->written.limited_by ||
           reporter->current.failures_in_a_row != reporter->written.failures_in_a_row;
}

static void on_timer(void *arg)
{
    struct reporter *reporter = arg;
    reporter->is_planned = false;
    micros now = clock_now();
    bool is_due = has_news(reporter) || now - reporter->written_at >= INTERVAL_FOR_DRIFT;
    if (reporter->is_writing || !is_due) {
        plan(reporter);
    } else if (has_news(reporter) || !wire_equal(&reporter->current, &reporter->written)) {
        reporter->written = reporter->current;
        reporter->written_at = now;
        reporter->has_new_obstacle = false;
        Report report = reporter->current;
        if (reporter->obstacle)
            report.obstacle = reporter->obstacle;
        if (report.next_attempt > 0)
            report.next_attempt += clock_redis() - now;
        write_out(reporter, &report);
    }
}

void reporter_init(struct reporter *reporter, struct queue *queue, uint64_t subscription,
                   struct timer *progress)
{
    *reporter = (struct reporter){
        .queue = queue,
        .subscription = subscription,
        .timer = timer_new(queue->base, on_timer, reporter),
        .progress = progress,
        .current = REPORT__INIT,
        .written = REPORT__INIT,
        .logged_at = -LOG_INTERVAL,
    };
}

void reporter_destroy(struct reporter *reporter)
{
    timer_free(reporter->timer);
    history_clear(&reporter->history);
    free(reporter->obstacle);
}

/* An endpoint's bytes, as a protobuf string can hold them. */
static char *excerpt_text(const struct outcome *outcome, const struct buffer *secrets,
                          struct arena *arena)
{
    char *text = arena_copy(arena, outcome->excerpt, outcome->excerpt_size);
    scrub_text(text, outcome->excerpt_size, outcome->excerpt_size == OUTCOME_EXCERPT_SIZE, secrets);
    for (size_t at = 0; at < outcome->excerpt_size; at++) {
        at += utf8_valid_prefix(text + at, strlen(text + at));
        if (at < outcome->excerpt_size)
            text[at] = '?';
    }
    return text;
}

static void record(struct reporter *reporter, const struct parcel *parcel,
                   const struct outcome *outcome, enum verdict verdict, micros now)
{
    struct arena arena = {0};
    Attempt attempt = ATTEMPT__INIT;
    attempt.time = timestamp_new(clock_redis() - (now - parcel->sent_at), &arena);
    attempt.message_id = text_decimal(parcel->message_id, &arena);
    attempt.delivery_attempt = parcel->attempt.attempt;
    attempt.status = outcome->status;
    if (outcome->status == 0) {
        attempt.error = arena_text(&arena, outcome->reason);
        attempt.error_kind = arena_text(&arena, outcome_kind_name(outcome->kind));
    }
    attempt.latency = duration_new(now - parcel->sent_at, &arena);
    attempt.reply = excerpt_text(outcome, &parcel->secrets, &arena);
    bool is_final = verdict == VERDICT_RETRY && parcel->attempt.last;
    attempt.result = arena_text(&arena, verdict_name(is_final ? VERDICT_DEAD_LETTER : verdict));
    history_add(&reporter->history, &attempt, verdict != VERDICT_ACK);
    arena_clear(&arena);
    plan(reporter);
}

static void note_failure(struct reporter *reporter, const Subscription *subscription,
                         const struct parcel *parcel, const struct outcome *outcome, micros now)
{
    bool is_same = strcmp(reporter->failure, outcome->reason) == 0;
    reporter->current.failures_in_a_row = is_same ? reporter->current.failures_in_a_row + 1 : 1;
    snprintf(reporter->failure, sizeof reporter->failure, "%s", outcome->reason);

    bool is_news = now - reporter->logged_at >= LOG_INTERVAL;
    if (is_news)
        reporter->logged_at = now;
    LOG_AT(is_news ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, "delivery failed",
           LOG_TEXT("subscription", subscription->name),
           LOG_NUMBER("message_id", parcel->message_id),
           LOG_NUMBER("attempt", parcel->attempt.attempt), LOG_TEXT("error", outcome->reason), {0});
}

/* A change of less than a tenth is not worth a write. */
static void note_latency(struct reporter *reporter, micros latency)
{
    reporter->latency += (latency - reporter->latency) / (reporter->latency > 0 ? 8 : 1);
    if (llabs(reporter->latency - reporter->current.latency) > reporter->current.latency / 10) {
        reporter->current.latency = reporter->latency;
        plan(reporter);
    }
}

void reporter_note_attempt(struct reporter *reporter, const Subscription *subscription,
                           const struct parcel *parcel, const struct outcome *outcome,
                           enum verdict verdict, micros now)
{
    if (outcome->kind == OUTCOME_REPLIED || outcome->kind == OUTCOME_TIMED_OUT)
        note_latency(reporter, now - parcel->sent_at);
    if (verdict == VERDICT_ACK)
        reporter->current.failures_in_a_row = 0;
    else
        note_failure(reporter, subscription, parcel, outcome, now);

    bool keeps_all = subscription->delivery && subscription->delivery->keep_attempts > 0;
    size_t most = keeps_all ? MOST_ATTEMPTS : verdict != VERDICT_ACK ? MOST_FAILURES : 0;
    if (reporter->history.count < most)
        record(reporter, parcel, outcome, verdict, now);
}

void reporter_note_state(struct reporter *reporter, struct halt halt, int window, int in_flight)
{
    Report *report = &reporter->current;
    const Report *written = &reporter->written;
    reporter->has_state = true;
    report->limited_by = halt.limit;
    report->window = window;
    report->in_flight = in_flight;
    report->next_attempt = halt.until == NEVER ? 0 : halt.until;
    if (halt.limit != written->limited_by || window != written->window ||
        in_flight != written->in_flight || report->next_attempt != written->next_attempt ||
        report->failures_in_a_row != written->failures_in_a_row)
        plan(reporter);
}

void reporter_note_obstacle(struct reporter *reporter, const char *obstacle)
{
    if (reporter->obstacle && strcmp(reporter->obstacle, obstacle) == 0)
        return;
    free(reporter->obstacle);
    reporter->obstacle = memory_text(obstacle);
    reporter->has_new_obstacle = true;
    plan(reporter);
}

bool reporter_finish(struct reporter *reporter)
{
    if (!reporter->is_writing && reporter->has_state) {
        timer_set(reporter->timer, NEVER);
        reporter->is_planned = reporter->has_state = false;
        reporter->written = reporter->current = (Report)REPORT__INIT;
        Report last = REPORT__INIT;
        last.limited_by = LIMIT__NOTHING_TO_SEND;
        write_out(reporter, &last);
    }
    return !reporter->is_writing;
}
