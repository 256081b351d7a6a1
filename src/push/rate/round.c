#include "push/rate/round.h"

#include <math.h>

#include "base/macros.h"

/* Below this, latency is mostly our own event loop's batching, and a queue harms nobody. */
#define LATENCY_FLOOR (10 * MILLISECOND)

#define MEMORY 256 /* outcomes */
#define MUCH_SLOWER 1.7
#define STANDARD_ERRORS 2
#define SPARE_FAILURES 1.5

void round_add_success(struct round *round, micros latency, bool retry)
{
    double value = log((double)MAX(latency, LATENCY_FLOOR));
    double deviation = value - round->log_mean;
    round->successes++;
    round->retry_successes += retry;
    round->log_mean += deviation / round->successes;
    round->log_squares += deviation * (value - round->log_mean);
}

/* Bad messages fail at any window, and their retries crowd a small one. So first attempts speak for
 * the endpoint, and failed retries count only as far as successful ones outnumber those. */
static int failures(const struct round *round)
{
    if (round->successes == 0)
        return round->fresh_failures + round->retry_failures;
    int fresh_successes = round->successes - round->retry_successes;
    int credible = MAX(round->retry_successes - fresh_successes, 0);
    return round->fresh_failures + MIN(round->retry_failures, credible);
}

int round_outcomes(const struct round *round)
{
    return round->successes + failures(round);
}

static int sample_size(const struct round *round)
{
    return MAX(round_outcomes(round) + round->earlier_outcomes, 1);
}

double round_failure_share(const struct round *round)
{
    return (double)(failures(round) + round->earlier_failures) / sample_size(round);
}

void round_inherit(struct round *round, const struct round *earlier)
{
    round->earlier_outcomes = MIN(sample_size(earlier), MEMORY);
    round->earlier_failures = (int)lround(round_failure_share(earlier) * round->earlier_outcomes);
}

static bool fails_more(const struct round *round, const struct round *other)
{
    if (round->successes == 0)
        return failures(round) > 0;
    double outcomes = sample_size(round);
    double share = round_failure_share(other);
    double variance = share * (1 - share) * (1 / outcomes + 1.0 / sample_size(other));
    return round_failure_share(round) - share >
           STANDARD_ERRORS * sqrt(variance) + SPARE_FAILURES / outcomes;
}

static double variance_of_mean(const struct round *round)
{
    return round->log_squares / round->successes / round->successes;
}

static bool is_slower(const struct round *round, const struct round *other)
{
    if (round->successes == 0 || other->successes == 0)
        return false;
    double error = sqrt(variance_of_mean(round) + variance_of_mean(other));
    return round->log_mean - other->log_mean > log(MUCH_SLOWER) + STANDARD_ERRORS * error;
}

bool round_is_worse(const struct round *round, const struct round *other)
{
    return fails_more(round, other) || is_slower(round, other);
}

double round_useful_share(const struct round *round, const struct round *baseline, double slack)
{
    if (round->successes == 0)
        return 0;
    double share = fmin(1, (1 - round_failure_share(round)) / (1 - round_failure_share(baseline)));
    if (baseline->successes > 0)
        share *= fmin(1, slack * exp(baseline->log_mean - round->log_mean));
    return share;
}

double round_latency(const struct round *round)
{
    return exp(round->log_mean);
}
