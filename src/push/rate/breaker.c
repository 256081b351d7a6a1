#include "push/rate/breaker.h"

#include "base/macros.h"

#define EVIDENCE_TO_OPEN 10
#define RETRY_AFTER_EVIDENCE 3
#define FAILURES_TO_PACE_RETRIES 30

#define SHORTEST_GAP (100 * MILLISECOND)
#define LONGEST_GAP (2 * SECOND)
#define LONGEST_PAUSE MINUTE

/* How long last attempts wait for an endpoint that takes no connections. */
#define GRACE (90 * SECOND)

static bool is_open(const struct breaker *breaker)
{
    return breaker->evidence >= EVIDENCE_TO_OPEN;
}

static bool spares(const struct breaker *breaker, enum breaker_stake stake)
{
    return stake == BREAKER_LAST_ATTEMPT && breaker->unreachable;
}

bool breaker_stops(const struct breaker *breaker, enum breaker_stake stake)
{
    return is_open(breaker) || spares(breaker, stake) ||
           (stake != BREAKER_FIRST_ATTEMPT && breaker->failures >= FAILURES_TO_PACE_RETRIES);
}

micros breaker_probe_at(const struct breaker *breaker, enum breaker_stake stake)
{
    if (spares(breaker, stake))
        return MAX(breaker->probe_at, breaker->unreachable_since + GRACE);
    return breaker->probe_at;
}

micros breaker_wake_at(const struct breaker *breaker, micros now)
{
    for (enum breaker_stake stake = BREAKER_RETRY; stake <= BREAKER_LAST_ATTEMPT; stake++) {
        if (breaker_stops(breaker, stake) && breaker_probe_at(breaker, stake) > now)
            return breaker_probe_at(breaker, stake);
    }
    return NEVER;
}

void breaker_probed(struct breaker *breaker, micros typical, micros now)
{
    micros gap = SHORTEST_GAP;
    if (is_open(breaker)) {
        breaker->probes++;
        /* Probes faster than the endpoint's own pace would keep its queue from draining. */
        gap = MAX(MIN(gap << MIN(breaker->probes, 8), LONGEST_GAP), 2 * typical);
    }
    breaker->probe_at = now + gap;
}

/* Retry-After may speak for one message or for the endpoint. It pauses the subscription once two
 * probes have heard it too, and not for so long that bad messages could stall the good. */
static micros believed(const struct breaker *breaker, micros retry_after)
{
    return MIN(retry_after, breaker->probes < 2 ? LONGEST_GAP : LONGEST_PAUSE);
}

static int evidence_of(struct breaker_failure failure)
{
    if (failure.retry)
        return failure.unreachable;
    return failure.retry_after > 0 ? RETRY_AFTER_EVIDENCE : 1;
}

void breaker_failed(struct breaker *breaker, struct breaker_failure failure, micros typical,
                    micros now)
{
    bool was_open = is_open(breaker);
    if (!breaker->unreachable)
        breaker->unreachable_since = now;
    breaker->failures = MIN(breaker->failures + 1, FAILURES_TO_PACE_RETRIES);
    breaker->evidence = MIN(breaker->evidence + evidence_of(failure), EVIDENCE_TO_OPEN);
    breaker->unreachable = failure.unreachable;
    breaker->asked_to_wait = failure.retry_after > 0;

    /* Successes are slower than refusals: those on their way get time to close it again. */
    if (!was_open && is_open(breaker))
        breaker->probe_at = now + MAX(SHORTEST_GAP, 2 * typical);
    if (failure.probe && breaker->probes > 0)
        breaker->probe_at = MAX(breaker->probe_at, now + believed(breaker, failure.retry_after));
}

bool breaker_succeeded(struct breaker *breaker)
{
    bool probed = breaker->probes > 0;
    *breaker = (struct breaker){0};
    return probed;
}
