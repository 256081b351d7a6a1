#include "push/ledger.h"

#include <utlist.h>

#include "base/memory.h"
#include "base/timer.h"
#include "queue/fleet.h"

#define LINGER (10 * MILLISECOND)
#define LINGER_UNAWAITED (100 * MILLISECOND)
#define LINGER_WITH_STOCK (500 * MILLISECOND) /* more acks are sure to come */
#define WORTH_A_SCRIPT 32                     /* parcels */
#define RETRY_DELAY (200 * MILLISECOND)
#define RENEWAL_INTERVAL SECOND

static void renew(void *arg);

static void on_settled(void *arg, const struct error *err)
{
    struct ledger *ledger = arg;
    ledger->is_sending = false;
    if (err && err->status != STATUS_NOT_FOUND && err->status != STATUS_FAILED_PRECONDITION) {
        ledger->has_failed = true;
        timer_set(ledger->flush, RETRY_DELAY);
        return;
    }
    settlement_clear(&ledger->unconfirmed);
    bool was_behind = ledger->has_failed;
    ledger->has_failed = false;
    if (was_behind) /* renewals go ahead of the next lease, which would find them lapsed */
        renew(ledger);
    else if (ledger->is_overdue)
        ledger_flush(ledger);
    timer_soon(ledger->progress);
}

void ledger_flush(struct ledger *ledger)
{
    ledger->is_overdue = ledger->is_sending || ledger->unconfirmed.count > 0;
    if (ledger->is_sending)
        return;
    if (ledger->unconfirmed.count == 0) {
        ledger->unconfirmed = ledger->pending;
        ledger->pending = (struct settlement){0};
        ledger->pending_parcels = 0;
        ledger->pressing_at = NEVER;
    }
    if (ledger->unconfirmed.count == 0)
        return;
    timer_set(ledger->flush, NEVER);
    ledger->is_sending = true;
    struct settlement copy = settlement_copy(&ledger->unconfirmed);
    settlement_send(ledger->queue, ledger->subscription, &copy, on_settled, ledger);
}

static void on_flush(void *arg)
{
    ledger_flush(arg);
}

void ledger_hurry(struct ledger *ledger)
{
    if (!ledger_is_behind(ledger))
        timer_soon(ledger->flush);
}

void ledger_precede_lease(struct ledger *ledger, micros now)
{
    if (now >= ledger->pressing_at || ledger->pending_parcels >= WORTH_A_SCRIPT)
        ledger_flush(ledger);
}

static void renew(void *arg)
{
    struct ledger *ledger = arg;
    micros now = clock_now();
    if (ledger->in_flight)
        timer_set(ledger->renewal, RENEWAL_INTERVAL);
    if (ledger_is_behind(ledger))
        return;
    for (struct parcel *parcel = ledger->in_flight; parcel; parcel = parcel->next) {
        if (now - parcel->leased_at >= PARCEL_STALE) {
            settlement_add(&ledger->pending, SETTLE_EXTEND, parcel->claim, PARCEL_LEASE, NULL);
            parcel->leased_at = now;
        }
    }
    ledger_flush(ledger);
}

void ledger_init(struct ledger *ledger, struct queue *queue, uint64_t subscription,
                 struct byte_budget *budget, struct timer *progress)
{
    *ledger = (struct ledger){
        .queue = queue,
        .subscription = subscription,
        .budget = budget,
        .pressing_at = NEVER,
        .flush = timer_new(queue->base, on_flush, ledger),
        .renewal = timer_new(queue->base, renew, ledger),
        .progress = progress,
    };
}

void ledger_destroy(struct ledger *ledger)
{
    settlement_clear(&ledger->pending);
    settlement_clear(&ledger->unconfirmed);
    timer_free(ledger->flush);
    timer_free(ledger->renewal);
}

void ledger_admit(struct ledger *ledger, const struct parcel *parcel)
{
    ledger->bytes += parcel->size;
    ledger->budget->used += parcel->size;
}

void ledger_launch(struct ledger *ledger, struct parcel *parcel)
{
    if (!ledger->in_flight)
        timer_set_sooner(ledger->renewal, RENEWAL_INTERVAL);
    DL_APPEND(ledger->in_flight, parcel);
    parcel->request.start_by =
        MIN(parcel->leased_at + PARCEL_LEASE, fleet_alive_until(ledger->queue->fleet));
}

void ledger_unload(struct ledger *ledger, struct parcel *parcel)
{
    ledger->bytes -= parcel->size;
    ledger->budget->used -= parcel->size;
    parcel->size = 0;
}

/* Whether the step gives the next lease something to take. */
static bool is_awaited(const struct ledger *ledger, enum settle_action action)
{
    return action != SETTLE_ACK || ledger->is_ordered;
}

static micros linger_of(const struct ledger *ledger, enum settle_action action)
{
    if (is_awaited(ledger, action))
        return LINGER;
    return ledger->bytes > 0 ? LINGER_WITH_STOCK : LINGER_UNAWAITED;
}

void ledger_close(struct ledger *ledger, struct parcel *parcel, enum settle_action action,
                  micros delay, const char *why)
{
    if (parcel->endpoint)
        DL_DELETE(ledger->in_flight, parcel);
    ledger_unload(ledger, parcel);
    micros linger = linger_of(ledger, action);
    if (!ledger_is_behind(ledger) && (ledger->pending.count == 0 || linger < LINGER_WITH_STOCK))
        timer_set_sooner(ledger->flush, linger);
    settlement_add(&ledger->pending, action, parcel->claim, delay, why);
    ledger->pending_parcels++;
    /* A lease that overtook an old ack could find its message lapsed, and take it again. */
    micros pressing_at = is_awaited(ledger, action) ? 0 : parcel->leased_at + PARCEL_STALE;
    ledger->pressing_at = MIN(ledger->pressing_at, pressing_at);
    request_clear(&parcel->request);
    buffer_clear(&parcel->secrets);
    free(parcel);
}

bool ledger_is_behind(const struct ledger *ledger)
{
    return ledger->has_failed;
}

bool ledger_is_settled(const struct ledger *ledger)
{
    return !ledger->in_flight && ledger->pending.count == 0 && ledger->unconfirmed.count == 0;
}
