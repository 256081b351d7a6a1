#include "push/rate/search.h"

#include <math.h>

#include "base/macros.h"

#define FIRST_SIZE 4
#define ROUND_OUTCOMES 16
#define STARTING_ROUND_OUTCOMES 8 /* in slow start, if all succeed */
#define SHORT_ROUND (100 * MILLISECOND)
#define LONG_ROUND (2 * SECOND)

#define DIP_SHARE 0.95
#define QUEUE_SLACK 1.5 /* an autoscaler grows only while it has a queue */
#define CAREFUL_STEP (1.0 / 512)
#define STEP_PER_FAILURE_SHARE 0.25

/* POSTs a second: about the most that a worker can make, in each version of HTTP, and a good part
 * of that. */
#define FULL_RATE 25000.0
#define FULL_RATE_MULTIPLEXED 125000.0
#define BUSY_RATE 5000.0
#define QUICKEST_DOUBLES_IN MINUTE

static void begin_round(struct search *search, double size)
{
    search->size = fmax(1, fmin(size, search->cap));
    search->current = (struct round){0};
    search->peak = 0;
    search->crowded = false;
    search->round++;
}

static void start_slowly(struct search *search, double size)
{
    search->step = FIRST_SIZE;
    search->dipping = false;
    search->overloaded = false;
    begin_round(search, size);
}

void search_init(struct search *search, int cap)
{
    *search = (struct search){.cap = cap};
    start_slowly(search, FIRST_SIZE);
}

void search_set_cap(struct search *search, int cap)
{
    search->cap = cap;
    if (search->size > cap)
        begin_round(search, cap);
}

void search_set_multiplexed(struct search *search, bool is_multiplexed)
{
    search->is_multiplexed = is_multiplexed;
}

int search_size(const struct search *search)
{
    return (int)(search->size + 0.5);
}

/* On its own, one lucky round would make every later one look worse. */
static void adopt_as_baseline(struct search *search)
{
    round_inherit(&search->current, &search->baseline);
    search->baseline = search->current;
}

static void note_quickest(struct search *search, micros now)
{
    if (search->current.successes == 0)
        return;
    double latency = round_latency(&search->current);
    double faded = search->quickest * exp2((double)(now - search->began_at) / QUICKEST_DOUBLES_IN);
    search->quickest = search->quickest > 0 ? fmin(faded, latency) : latency;
}

/* At a high rate our own loop and handshakes blur the latency, and the baseline with it. But more
 * than would carry a worker's full rate, were replies as quick as they can be, can only queue. */
static double largest_useful(const struct search *search)
{
    double latency = round_latency(&search->current);
    double full_rate = search->is_multiplexed ? FULL_RATE_MULTIPLEXED : FULL_RATE;
    return fmax(full_rate * search->quickest, BUSY_RATE * latency) / SECOND;
}

static void grow(struct search *search)
{
    if (search->baseline.successes == 0 || round_is_worse(&search->baseline, &search->current))
        adopt_as_baseline(search);
    double size = fmin(search->size + search->step, fmax(2.0 * search->peak, FIRST_SIZE));
    size = fmin(size, fmax(largest_useful(search), search->size));
    search->step = fmin(2 * search->step, size);
    begin_round(search, size);
}

static double useful_size(const struct search *search, double slack)
{
    return search->top_size * round_useful_share(&search->top, &search->baseline, slack);
}

static void begin_dip(struct search *search)
{
    search->top = search->current;
    search->top_size = search_size(search);
    search->top_crowded = search->crowded;
    search->dipping = true;
    search->dips = 0;
    begin_round(search, DIP_SHARE * useful_size(search, 1));
}

static bool has_reached_bottom(const struct search *search)
{
    const struct round *current = &search->current;
    if (!round_is_worse(current, &search->baseline))
        return true;
    /* Two dips that agree show a change in the endpoint itself. But overload too looks much the
     * same at every size, once a third of the POSTs fail. */
    if (round_failure_share(current) > 1.0 / 3 &&
        (search_size(search) > 1 || current->successes == 0))
        return false;
    return search->dips > 0 && !round_is_worse(current, &search->previous) &&
           !round_is_worse(&search->previous, current);
}

static void resume(struct search *search)
{
    adopt_as_baseline(search);
    search->dipping = false;
    if (!round_is_worse(&search->top, &search->baseline)) {
        begin_round(search, search->top_size);
        return;
    }
    search->overloaded = true;
    /* Past the timeout a queue collapses, and its successes understate the capacity. */
    double least = search->top_crowded ? floor(search->top_size / 2) : 0;
    begin_round(search, fmax(useful_size(search, QUEUE_SLACK), least));
    /* Failures that come at any size blur the estimate, so it is left sooner. */
    double blur = STEP_PER_FAILURE_SHARE * round_failure_share(&search->baseline);
    search->step = search->size * (CAREFUL_STEP + blur);
}

static void dip_further(struct search *search)
{
    search->previous = search->current;
    search->dips++;
    begin_round(search, search->size / 2);
}

/* Ending a round at its first failures overstates them, so do it only where that cannot matter: on
 * the way to a window of 1, or when each further failure costs a whole timeout. */
static bool has_plainly_failed(const struct search *search)
{
    bool urgent = search_size(search) == 2 ||
                  (search->crowded && round_failure_share(&search->current) > 0.5);
    return urgent && search_size(search) > 1 && round_is_worse(&search->current, &search->baseline);
}

/* A slow endpoint would take minutes to fill each round of a slow start, or of a dip. A few replies
 * can show its latency, though not a share of failures. */
static bool is_in_a_hurry(const struct search *search)
{
    return search->dipping ? round_failure_share(&search->top) == 0 : !search->overloaded;
}

static bool round_is_over(const struct search *search, micros now)
{
    const struct round *current = &search->current;
    int outcomes = round_outcomes(current);
    micros age = now - search->began_at;
    /* Failures alone are the breaker's business, unless they may be a queue of our making. */
    if (outcomes < search_size(search) || (current->successes == 0 && !search->crowded))
        return false;
    if (outcomes > current->successes)
        return outcomes >= ROUND_OUTCOMES || has_plainly_failed(search);
    bool starting = !search->overloaded && !search->dipping;
    if (outcomes < (starting ? STARTING_ROUND_OUTCOMES : ROUND_OUTCOMES))
        return age >= LONG_ROUND && is_in_a_hurry(search);
    /* One stall of our own event loop delays a whole round of a fast endpoint. */
    return age >= SHORT_ROUND || !round_is_worse(current, &search->baseline);
}

static void judge(struct search *search, micros now)
{
    if (!round_is_over(search, now))
        return;
    note_quickest(search, now);
    if (search->dipping && has_reached_bottom(search))
        resume(search);
    else if (search->dipping)
        dip_further(search);
    else if (round_is_worse(&search->current, &search->baseline))
        begin_dip(search);
    else
        grow(search);
}

void search_sent(struct search *search, int occupied, micros now)
{
    if (search->peak == 0)
        search->began_at = now;
    search->peak = MAX(search->peak, occupied);
}

void search_succeeded(struct search *search, micros latency, bool retry, micros now)
{
    /* The first reply waited behind none of ours, though even the first round may queue. */
    if (search->baseline.successes == 0)
        round_add_success(&search->baseline, latency, retry);
    round_add_success(&search->current, latency, retry);
    judge(search, now);
}

void search_failed(struct search *search, int fresh, int retries, micros now)
{
    search->current.fresh_failures += fresh;
    search->current.retry_failures += retries;
    judge(search, now);
}

void search_crowded(struct search *search)
{
    search->crowded = true;
}

void search_restart(struct search *search)
{
    start_slowly(search, FIRST_SIZE);
}

void search_rest(struct search *search, int64_t periods)
{
    if (search->size > FIRST_SIZE)
        start_slowly(search, fmax(FIRST_SIZE, search->size / exp2((double)periods)));
    search->baseline = (struct round){0};
    search->quickest = 0;
}
