/* breaker.h - tells an outage from bad messages, and spaces the probes that look for its end.
 * It describes the failures since the last success. Zeroed, it is closed. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* What a POST's failure would cost its message. */
enum breaker_stake {
    BREAKER_FIRST_ATTEMPT,
    BREAKER_RETRY,
    BREAKER_LAST_ATTEMPT,
};

struct breaker_failure {
    micros retry_after;
    bool retry;
    bool probe;
    bool unreachable;
};

struct breaker {
    micros unreachable_since;
    micros probe_at;
    int failures;
    int evidence; /* against the endpoint: a retry that fails again may be just a bad message */
    unsigned probes;
    bool unreachable;   /* the latest failure made no connection */
    bool asked_to_wait; /* the latest failure carried Retry-After */
};

/* Whether such a POST may go only as a probe, and if so from when. */
bool breaker_stops(const struct breaker *breaker, enum breaker_stake stake);
micros breaker_probe_at(const struct breaker *breaker, enum breaker_stake stake);

/* The first instant after `now` at which some probe falls due, or NEVER. */
micros breaker_wake_at(const struct breaker *breaker, micros now);

/* `typical` is the time that a success takes. */
void breaker_probed(struct breaker *breaker, micros typical, micros now);
void breaker_failed(struct breaker *breaker, struct breaker_failure failure, micros typical,
                    micros now);

/* Closes it. True if that ends an outage. */
bool breaker_succeeded(struct breaker *breaker);
