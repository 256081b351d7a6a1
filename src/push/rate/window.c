#include "push/rate/window.h"

#include "base/check.h"
#include "base/macros.h"

#define ASSUMED_LATENCY (100 * MILLISECOND)
#define SHORTEST_STALL (2 * SECOND)

/* Successes are near the timeout when it is less than this many times their latency. */
#define NEAR_TIMEOUT 4

/* After this long with nothing in flight, the endpoint may have scaled in or gone cold. */
#define IDLE (10 * SECOND)

void window_init(struct window *window, int cap)
{
    CHECK(cap >= 1);
    *window = (struct window){.typical = ASSUMED_LATENCY};
    search_init(&window->search, cap);
}

void window_set_cap(struct window *window, int cap)
{
    CHECK(cap >= 1);
    search_set_cap(&window->search, cap);
}

void window_set_multiplexed(struct window *window, bool is_multiplexed)
{
    search_set_multiplexed(&window->search, is_multiplexed);
}

static int occupied(const struct window *window)
{
    return window->in_flight - window->written_off + window->hold.slots;
}

/* Applies what the passing of time alone brings. */
static void catch_up(struct window *window, micros now)
{
    struct held held;
    while (hold_release(&window->hold, now, &held)) {
        if (held.round == window->search.round)
            search_failed(&window->search, held.fresh, held.retries, now);
    }
    if (window->in_flight == 0 && now - window->finished_at >= IDLE) {
        search_rest(&window->search, (now - window->finished_at) / IDLE);
        window->finished_at = now;
    }
}

static enum breaker_stake stake_of(struct window_message message)
{
    if (message.attempt <= 1)
        return BREAKER_FIRST_ATTEMPT;
    return message.last ? BREAKER_LAST_ATTEMPT : BREAKER_RETRY;
}

/* The window finds its size by overshooting, and a last attempt must not be the POST too many. So
 * it goes when nothing else is out, or into room that successes have left. It wants two places,
 * since a POST that crossed a reply on the wire may have taken one. */
static bool has_safe_place(const struct window *window)
{
    return window->in_flight + window->hold.slots == 0 ||
           (window->vacancies >= 2 && !window->search.dipping);
}

/* Others leave a waiting last attempt its first place, for as long as a second should take. */
static micros reserved_until(const struct window *window)
{
    return window->reserved ? window->finished_at + 2 * window->typical : 0;
}

/* POSTs that hang would block a full window until they time out. So when it has been still for
 * long, one fresh message may try to pass them. */
static micros stalled_at(const struct window *window)
{
    return MAX(window->sent_at, window->finished_at) + MAX(SHORTEST_STALL, 4 * window->typical);
}

bool window_admits(struct window *window, struct window_message message, micros now)
{
    catch_up(window, now);
    enum breaker_stake stake = stake_of(message);
    if (window->in_flight >= window->search.cap)
        return false;
    if (stake == BREAKER_LAST_ATTEMPT && !has_safe_place(window)) {
        window->reserved = window->vacancies == 1 && !window->search.dipping;
        return false;
    }
    /* Probes go by the clock, since hung POSTs may fill the window. */
    if (breaker_stops(&window->breaker, stake))
        return now >= breaker_probe_at(&window->breaker, stake);
    if (occupied(window) >= window_size(window))
        return stake == BREAKER_FIRST_ATTEMPT && now >= stalled_at(window);
    return now >= reserved_until(window);
}

struct window_ticket window_send(struct window *window, struct window_message message, micros now)
{
    enum breaker_stake stake = stake_of(message);
    bool probe = breaker_stops(&window->breaker, stake);
    bool passing = occupied(window) >= window_size(window);
    window->in_flight++;
    window->sent_at = now;
    window->reserved = false;
    window->vacancies = MAX(window->vacancies - 1, 0);
    if (probe)
        breaker_probed(&window->breaker, window->typical, now);
    else
        search_sent(&window->search, occupied(window), now);
    return (struct window_ticket){.sent_at = now,
                                  .round = window->search.round,
                                  .restarts = window->restarts,
                                  .retry = stake != BREAKER_FIRST_ATTEMPT,
                                  .probe = probe,
                                  .passing = passing};
}

static void restart(struct window *window)
{
    window->written_off = window->in_flight;
    window->restarts++;
    search_restart(&window->search);
}

static void succeeded(struct window *window, struct window_ticket ticket, micros now)
{
    micros latency = now - ticket.sent_at;
    window->typical += (latency - window->typical) / (window->answered ? 8 : 1);
    window->answered = true;
    window->vacancies++;
    bool passed = ticket.passing && window->in_flight - window->written_off >= window_size(window);
    if (breaker_succeeded(&window->breaker) || passed)
        restart(window);
    else if (ticket.round == window->search.round)
        search_succeeded(&window->search, latency, ticket.retry, now);
}

static void hold_slot(struct window *window, struct window_ticket ticket, micros until)
{
    struct held held = {.until = until, .round = window->search.round, .slots = 1};
    if (ticket.round == held.round && !ticket.probe) {
        held.fresh = !ticket.retry;
        held.retries = ticket.retry;
    }
    hold_add(&window->hold, held, window->typical / HOLD_GROUPS);
}

/* A refusal returns far sooner than a success. Were its slot free at once, one slot too many would
 * fail a hundred messages for each one delivered. So it lasts as long as a success. */
static void failed(struct window *window, struct window_ticket ticket, enum window_outcome outcome,
                   micros retry_after, micros now)
{
    struct breaker_failure failure = {.retry = ticket.retry,
                                      .probe = ticket.probe,
                                      .unreachable = outcome == WINDOW_UNREACHABLE,
                                      .retry_after = retry_after};
    /* When successes take much of the timeout, a short queue explains it, and the endpoint is
     * likely still at work on this POST. */
    bool crowded =
        outcome == WINDOW_TIMEOUT && now - ticket.sent_at < NEAR_TIMEOUT * window->typical;
    if (crowded && ticket.round == window->search.round)
        search_crowded(&window->search);
    if (!crowded || window_size(window) == 1)
        breaker_failed(&window->breaker, failure, window->typical, now);
    hold_slot(window, ticket, (crowded ? now : ticket.sent_at) + window->typical);
    window->vacancies = 0;
}

void window_finish(struct window *window, struct window_ticket ticket, enum window_outcome outcome,
                   micros retry_after, micros now)
{
    CHECK(window->in_flight > 0);
    catch_up(window, now);
    bool written_off = ticket.restarts != window->restarts;
    window->written_off -= written_off;
    window->in_flight--;
    window->reserved = false;
    window->finished_at = now;
    if (outcome == WINDOW_SUCCESS)
        succeeded(window, ticket, now);
    else if (outcome != WINDOW_WITHDRAWN && !written_off)
        failed(window, ticket, outcome, retry_after, now);
}

micros window_wake_at(const struct window *window, micros now)
{
    micros wake_at = breaker_wake_at(&window->breaker, now);
    wake_at = MIN(wake_at, MAX(hold_next(&window->hold), now + 1));
    if (reserved_until(window) > now)
        wake_at = MIN(wake_at, reserved_until(window));
    if (occupied(window) >= window_size(window) && stalled_at(window) > now)
        wake_at = MIN(wake_at, stalled_at(window));
    return wake_at;
}

micros window_paused_until(const struct window *window)
{
    return window_limit(window) == WINDOW_RETRY_AFTER
               ? breaker_probe_at(&window->breaker, BREAKER_RETRY)
               : 0;
}

/* Probes spend first attempts, of which a backlog has plenty. They take turns at its two ends, so
 * that a run of bad messages at either does not pass for an outage. */
enum window_preference window_preference(const struct window *window)
{
    if (!breaker_stops(&window->breaker, BREAKER_RETRY))
        return WINDOW_RETRIES_FIRST;
    return window->breaker.probes % 2 == 0 ? WINDOW_NEWEST_FRESH_FIRST : WINDOW_OLDEST_FRESH_FIRST;
}

int window_size(const struct window *window)
{
    return search_size(&window->search);
}

int window_in_flight(const struct window *window)
{
    return window->in_flight;
}

enum window_limit window_limit(const struct window *window)
{
    if (breaker_stops(&window->breaker, BREAKER_LAST_ATTEMPT))
        return window->breaker.asked_to_wait ? WINDOW_RETRY_AFTER : WINDOW_DOWN;
    if (window_size(window) == window->search.cap)
        return WINDOW_CAP;
    return window->search.overloaded ? WINDOW_OVERLOADED : WINDOW_SLOW_START;
}
