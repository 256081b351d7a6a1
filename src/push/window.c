#include "push/window.h"

#include "base/check.h"
#include "base/macros.h"

#define ASSUMED_LATENCY (100 * MILLISECOND)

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

static int occupied(const struct window *window)
{
    return window->in_flight + window->hold.slots;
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
 * it takes the place that a success has just left, or goes when nothing else is out. */
static bool has_safe_place(const struct window *window)
{
    return window->in_flight == 0 || (window->vacancies > 0 && !window->search.dipping);
}

bool window_admits(struct window *window, struct window_message message, micros now)
{
    catch_up(window, now);
    enum breaker_stake stake = stake_of(message);
    if (window->in_flight >= window->search.cap)
        return false;
    if (stake == BREAKER_LAST_ATTEMPT && !has_safe_place(window))
        return false;
    /* Probes go by the clock, since hung POSTs may fill the window. */
    if (breaker_stops(&window->breaker, stake))
        return now >= breaker_probe_at(&window->breaker, stake);
    return occupied(window) < window_size(window);
}

struct window_ticket window_send(struct window *window, struct window_message message, micros now)
{
    enum breaker_stake stake = stake_of(message);
    bool probe = breaker_stops(&window->breaker, stake);
    window->in_flight++;
    window->vacancies = MAX(window->vacancies - 1, 0);
    if (probe)
        breaker_probed(&window->breaker, window->typical, now);
    else
        search_sent(&window->search, occupied(window), now);
    return (struct window_ticket){.sent_at = now,
                                  .round = window->search.round,
                                  .retry = stake != BREAKER_FIRST_ATTEMPT,
                                  .probe = probe};
}

static void succeeded(struct window *window, struct window_ticket ticket, micros now)
{
    micros latency = now - ticket.sent_at;
    window->typical += (latency - window->typical) / (window->answered ? 8 : 1);
    window->answered = true;
    window->vacancies++;
    if (breaker_succeeded(&window->breaker))
        search_restart(&window->search, window->in_flight);
    else if (ticket.round == window->search.round)
        search_succeeded(&window->search, latency, ticket.retry, now);
}

/* A refusal returns far sooner than a success. Were its slot free at once, one slot too many would
 * fail a hundred messages for each one delivered. */
static void hold_slot(struct window *window, struct window_ticket ticket)
{
    struct held held = {
        .until = ticket.sent_at + window->typical, .round = window->search.round, .slots = 1};
    if (ticket.round == held.round && !ticket.probe) {
        held.fresh = !ticket.retry;
        held.retries = ticket.retry;
    }
    hold_add(&window->hold, held, window->typical / HOLD_GROUPS);
}

void window_finish(struct window *window, struct window_ticket ticket, enum window_outcome outcome,
                   micros retry_after, micros now)
{
    CHECK(window->in_flight > 0);
    catch_up(window, now);
    window->in_flight--;
    window->finished_at = now;
    if (outcome == WINDOW_SUCCESS) {
        succeeded(window, ticket, now);
    } else if (outcome != WINDOW_WITHDRAWN) {
        struct breaker_failure failure = {.retry = ticket.retry,
                                          .probe = ticket.probe,
                                          .unreachable = outcome == WINDOW_UNREACHABLE,
                                          .retry_after = retry_after};
        window->vacancies = 0;
        breaker_failed(&window->breaker, failure, window->typical, now);
        hold_slot(window, ticket);
    }
}

micros window_wake_at(const struct window *window, micros now)
{
    micros release_at = MAX(hold_next(&window->hold), now + 1);
    return MIN(release_at, breaker_wake_at(&window->breaker, now));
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
    if (breaker_stops(&window->breaker, BREAKER_RETRY))
        return window->breaker.asked_to_wait ? WINDOW_RETRY_AFTER : WINDOW_DOWN;
    if (window_size(window) == window->search.cap)
        return WINDOW_CAP;
    return window->search.overloaded ? WINDOW_OVERLOADED : WINDOW_SLOW_START;
}
