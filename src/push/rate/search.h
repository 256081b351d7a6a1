/* search.h - finds the window's size: grow until replies look worse than the baseline, then dip to
 * see whether we were the cause. Report only outcomes of POSTs sent in the current `round`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"
#include "push/rate/round.h"

struct search {
    struct round current;
    struct round baseline; /* the endpoint when we do not overload it */
    struct round top;      /* the round that began this dip */
    struct round previous; /* the round before this one, while dipping */
    double size;
    double step;
    double top_size;
    double quickest; /* the lowest latency of any round, slowly forgotten; 0 before the first */
    micros began_at; /* this round's first POST */
    uint32_t round;
    int peak; /* the most slots in use during this round */
    int cap;
    bool is_multiplexed;
    int dips;
    bool crowded; /* in this round */
    bool top_crowded;
    bool dipping;
    bool overloaded; /* a smaller window has proved better */
};

void search_init(struct search *search, int cap);
void search_set_cap(struct search *search, int cap);
void search_set_multiplexed(struct search *search, bool is_multiplexed);
int search_size(const struct search *search);

/* `occupied` slots are in use, this POST's included. */
void search_sent(struct search *search, int occupied, micros now);
void search_succeeded(struct search *search, micros latency, bool retry, micros now);
void search_failed(struct search *search, int fresh, int retries, micros now);

/* Notes a timeout that a short queue would explain. Report it as a failure too. */
void search_crowded(struct search *search);

/* Starts slowly again after an outage. */
void search_restart(struct search *search);

/* Halves the size for each of `periods` spent idle. */
void search_rest(struct search *search, int64_t periods);
