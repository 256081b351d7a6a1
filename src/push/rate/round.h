/* round.h - the outcomes of POSTs sent at one window size, and how two such samples compare.
 * Zeroed, a round is empty. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

struct round {
    double log_mean;      /* of the successes' latencies */
    double log_squares;   /* the sum of their squared deviations */
    int earlier_outcomes; /* inherited, to steady the share of failures */
    int earlier_failures;
    int successes;
    int fresh_failures;
    int retry_successes;
    int retry_failures;
};

void round_add_success(struct round *round, micros latency, bool retry);

/* Lets the share of failures rest on `earlier` too, whose weight fades as rounds are added. */
void round_inherit(struct round *round, const struct round *earlier);

/* How many outcomes say something of the endpoint. */
int round_outcomes(const struct round *round);
double round_failure_share(const struct round *round);

/* Whether `round` fails more, or is much slower, than chance explains. An empty `other` has no
 * failures and endless latency. */
bool round_is_worse(const struct round *round, const struct round *other);

/* The share of the window that did useful work in `round`, if latency up to `slack` times the
 * baseline's counts as useful. */
double round_useful_share(const struct round *round, const struct round *baseline, double slack);

/* The geometric mean, in microseconds. It must have a success. */
double round_latency(const struct round *round);
