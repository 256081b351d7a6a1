/* simulation.h - a backlog, a dispatcher that obeys the real window, and a modelled endpoint, all
 * in simulated time. A scenario and a seed determine the whole run. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

#define UNLIMITED INT_MAX
#define TICK (100 * MILLISECOND)

enum health {
    HEALTHY,
    UNREACHABLE,
    HANGING,
};

/* How the endpoint behaves from a given time on. */
struct phase {
    micros from;
    micros service;
    micros cold_start;  /* added when no idle instance is left from this phase */
    micros retry_after; /* sent with each refusal */
    double sigma;       /* of the lognormal service time; 0.1 if unset */
    double errors;      /* the share of POSTs that fail at random */
    int slots;
    int grows_to; /* slots double after 2 s in which there was a queue half the time */
    bool queues;  /* rather than refuse when the slots are full */
    enum health health;
};

/* Messages published `every` apart. */
struct publishing {
    micros from;
    micros every;
    int count;
    bool poison;
};

/* What is left unset: 60 s, cap 1000, a 10 s timeout, 5 attempts, retries from 100 ms with 20%
 * jitter, and an endless backlog. */
struct scenario {
    struct phase phases[3];
    struct publishing published[3];
    micros duration;
    micros timeout;
    micros backoff;
    micros poison_retry_after;
    micros loop_cost; /* our own time for each reply, with rare stalls of 30 ms */
    double jitter;
    double poison; /* the share of messages that always fail */
    int cap;
    int attempts;
    int first_attempt; /* with which the backlog starts */
    bool poison_hangs;
};

#define PRODUCT_DEFAULTS .timeout = MINUTE, .backoff = SECOND, .jitter = 0.5

struct tally {
    double acks;
    double failures;
    double posts;
    double latency; /* summed over the acks */
    double window;  /* summed over the ticks */
};

struct run {
    struct tally *ticks;
    micros duration;
    micros p99;          /* of the successes after the first 10 s */
    micros longest_wait; /* from a good message's publishing to its ack */
    int dead_good;
    int dead_poison;
    int timeouts;
};

/* Release the result with run_free(). */
struct run simulate(const struct scenario *scenario, uint64_t seed);
void run_free(struct run *run);

/* Sums the ticks from one time up to another. */
struct tally run_tally(const struct run *run, micros from, micros to);
