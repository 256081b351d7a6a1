#include "push/feed.h"

#include <utlist.h>

#include "base/check.h"
#include "base/memory.h"
#include "base/timer.h"
#include "push/format.h"
#include "queue/catalog.h"
#include "queue/fleet.h"

#define MOST_FETCHING_WIDE 16
#define MOST_FETCHING_NARROW 1

/* In bytes: what a fetch asks for, and what it takes to fit any message. */
#define USUAL_APPETITE MIB
#define LARGEST_APPETITE (11 * MIB)
#define MOST_STOCK (2 * MIB)

#define WAIT_FOR_BUDGET (50 * MILLISECOND)
#define WAIT_AFTER_ERROR (250 * MILLISECOND)
#define WAIT_FOR_OWNER (500 * MILLISECOND)

void feed_init(struct feed *feed, struct ledger *ledger, struct feed_turns *turns)
{
    *feed = (struct feed){.ledger = ledger, .turns = turns, .appetite = USUAL_APPETITE};
}

static void stop_waiting(struct feed *feed)
{
    if (feed->state != FEED_AWAITING_TURN)
        return;
    DL_DELETE(feed->lane->waiting, feed);
    feed->state = FEED_IDLE;
}

static bool has_room(const struct feed_turns *turns, const struct feed_lane *lane)
{
    return lane->fetching < (lane == &turns->narrow ? MOST_FETCHING_NARROW : MOST_FETCHING_WIDE);
}

static void call_next(const struct feed_turns *turns, struct feed_lane *lane)
{
    struct feed *next = lane->waiting;
    if (!next || !has_room(turns, lane))
        return;
    stop_waiting(next);
    next->offered = lane;
    timer_soon(next->ledger->progress);
}

void feed_pass_turn(struct feed *feed)
{
    struct feed_lane *lane = feed->offered;
    feed->offered = NULL;
    if (lane)
        call_next(feed->turns, lane);
}

void feed_destroy(struct feed *feed)
{
    stop_waiting(feed);
    feed_pass_turn(feed);
    feed_empty(feed);
    free(feed->other_owner);
}

void feed_stir(struct feed *feed)
{
    feed->more_at = 0;
    feed->too_little = 0;
    feed->was_stirred = feed->may_have_fresh = true;
}

static struct parcel **list_of(struct feed *feed, const struct parcel *parcel)
{
    return parcel->attempt.attempt > 1 ? &feed->retries : &feed->fresh;
}

void feed_take(struct feed *feed, struct parcel *parcel)
{
    struct parcel **list = list_of(feed, parcel);
    CHECK(*list);
    DL_DELETE(*list, parcel);
    feed->count--;
    feed->bytes -= parcel->size;
}

/* Gives back those leased up to `time`. Returns when the oldest of the others was. */
static micros give_back(struct feed *feed, micros time)
{
    micros oldest = NEVER;
    struct parcel **lists[] = {&feed->retries, &feed->fresh};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct parcel *parcel;
        while ((parcel = *lists[i]) && parcel->leased_at <= time) {
            feed_take(feed, parcel);
            ledger_close(feed->ledger, parcel, SETTLE_RELEASE, 0, NULL);
            ledger_hurry(feed->ledger);
        }
        if (parcel)
            oldest = MIN(oldest, parcel->leased_at);
    }
    return oldest;
}

micros feed_drop_stale(struct feed *feed, micros now)
{
    micros oldest = give_back(feed, now - PARCEL_STALE);
    return oldest == NEVER ? NEVER : oldest + PARCEL_STALE;
}

void feed_empty(struct feed *feed)
{
    give_back(feed, NEVER);
    feed->was_emptied = true;
    feed->lacks_budget = false;
}

/* Returns the size of the largest. */
static size_t stock(struct feed *feed, const Subscription *subscription, const struct lease *lease)
{
    const DeadLetterPolicy *policy = subscription->dead_letter_policy;
    size_t largest = 0;
    for (size_t i = 0; i < lease->count; i++) {
        const struct message *message = &lease->messages[i];
        int attempt = message->failures + 1;
        struct parcel *parcel = NEW(struct parcel);
        parcel->claim = message->claim;
        parcel->message_id = message->id;
        parcel->attempt =
            (struct window_message){attempt, policy && attempt >= policy->max_delivery_attempts};
        parcel->leased_at = lease->asked_at;
        parcel->refusal = format_request(subscription, message, &parcel->request);
        parcel->size = request_size(&parcel->request);

        ledger_admit(feed->ledger, parcel);
        DL_APPEND(*list_of(feed, parcel), parcel);
        feed->count++;
        feed->bytes += parcel->size;
        largest = MAX(largest, parcel->size);
    }
    return largest;
}

static void note_other_owner(struct feed *feed, const char *name, micros now)
{
    if (name && feed->other_owner && strcmp(name, feed->other_owner) == 0)
        return;
    free(feed->other_owner);
    feed->other_owner = name ? memory_text(name) : NULL;
    feed->other_owner_since = now;
}

static void adjust_appetite(struct feed *feed, const struct lease *lease, size_t largest)
{
    /* Nothing, though there is more: the next message may be larger than was asked for. */
    bool starved = lease->count == 0 && lease->more_in == 0;
    feed->lacks_budget = starved && feed->reserved < feed->appetite;
    feed->too_little = feed->lacks_budget ? feed->reserved : 0;
    feed->has_had_work |= starved || lease->count > 0;
    feed->appetite =
        starved ? LARGEST_APPETITE : MIN(MAX(2 * largest, USUAL_APPETITE), LARGEST_APPETITE);
}

/* Returns how long to wait before the next fetch. */
static micros accept_lease(struct feed *feed, const struct lease *lease, micros now)
{
    struct ledger *ledger = feed->ledger;
    const struct resource *subscription =
        catalog_get(ledger->queue->catalog, ledger->subscription, NULL);
    note_other_owner(feed, lease->other_owner, now);
    if (lease->other_owner || !subscription)
        return WAIT_FOR_OWNER;

    if (lease->rest > 0)
        feed->inherited = (struct halt){lease->rest_reason, now + lease->rest};
    size_t largest =
        stock(feed, feed->resolved ? feed->resolved : subscription->record->subscription, lease);
    if (feed->order != LEASE_RETRIES_FIRST && !feed->was_stirred)
        feed->may_have_fresh = feed->fresh != NULL;
    if (feed->was_emptied)
        feed_empty(feed);
    adjust_appetite(feed, lease, largest);
    return feed->lacks_budget ? WAIT_FOR_BUDGET : feed->was_stirred ? 0 : lease->more_in;
}

static void on_leased(void *arg, const struct lease *lease, const struct error *err)
{
    struct feed *feed = arg;
    micros now = clock_now();
    feed->state = FEED_IDLE;
    feed->ledger->budget->used -= feed->reserved;
    micros wait = err ? WAIT_AFTER_ERROR : accept_lease(feed, lease, now);
    feed->more_at = wait == NEVER ? NEVER : now + wait;

    feed->lane->fetching--;
    call_next(feed->turns, feed->lane);
    timer_soon(feed->ledger->progress);
}

/* A subscription may take more only while it holds less than remains free. The last quarter is for
 * those whose endpoints are answering. */
static size_t allowance(const struct feed *feed)
{
    const struct byte_budget *budget = feed->ledger->budget;
    size_t taken = budget->used + feed->ledger->bytes + (feed->is_proven ? 0 : budget->total / 4);
    return taken < budget->total ? (budget->total - taken) / 2 : 0;
}

/* Joins the line if it is not its turn. */
static bool take_turn(struct feed *feed)
{
    bool is_suspect = feed->has_had_work && !feed->is_proven;
    struct feed_lane *lane = is_suspect ? &feed->turns->narrow : &feed->turns->wide;
    if (feed->state == FEED_AWAITING_TURN && lane == feed->lane)
        return false;
    stop_waiting(feed);
    feed->lane = lane;
    if (!has_room(feed->turns, lane)) {
        feed->state = FEED_AWAITING_TURN;
        DL_APPEND(lane->waiting, feed);
        return false;
    }
    lane->fetching++;
    return true;
}

micros feed_fetch(struct feed *feed, enum lease_order order, size_t count, micros now)
{
    struct ledger *ledger = feed->ledger;
    if (feed->state == FEED_FETCHING || feed->bytes >= MOST_STOCK || ledger_is_behind(ledger))
        return NEVER;
    if (now < feed->more_at)
        return feed->more_at;
    if (feed->lacks_budget && allowance(feed) <= feed->too_little)
        return now + WAIT_FOR_BUDGET;
    if (!take_turn(feed))
        return NEVER;

    feed->state = FEED_FETCHING;
    feed->was_stirred = feed->was_emptied = false;
    feed->order = order;
    feed->reserved = MIN(feed->appetite, allowance(feed));
    ledger->budget->used += feed->reserved;

    const struct fleet *fleet = ledger->queue->fleet;
    bool owner_is_dead =
        feed->other_owner && fleet_has_lost(fleet, feed->other_owner, feed->other_owner_since);
    struct lease_request request = {
        .subscription = ledger->subscription,
        .messages = count,
        .bytes = feed->reserved,
        .duration = PARCEL_LEASE,
        .order = order,
        .owner = fleet_name(fleet),
        .dead_owner = owner_is_dead ? feed->other_owner : NULL,
    };
    ledger_precede_lease(ledger, now);
    lease_take(ledger->queue, &request, on_leased, feed);
    return NEVER;
}
