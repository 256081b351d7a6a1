/* meter.h - what one worker has counted of one resource.
 *
 * Only that worker writes it, so counting takes no lock and no atomic addition. Any thread may read
 * it meanwhile. A series takes memory only once it has been counted in. */
#pragma once

#include "telemetry/exposition.h"

/* A zeroed struct is empty. */
struct meter {
    struct series *_Atomic series;
};

/* Labels are told apart by address, and must be static. */
void meter_count(struct meter *meter, enum metric counter, struct metric_labels labels,
                 int64_t amount);

void meter_observe(struct meter *meter, enum metric histogram, int64_t value);

/* Adds the counts of `part`, which may be another thread's, to `sum`. */
void meter_merge(struct meter *sum, const struct meter *part);

void meter_expose(const struct meter *meter, struct exposition *exposition);

/* No other thread may be reading it. */
void meter_clear(struct meter *meter);
