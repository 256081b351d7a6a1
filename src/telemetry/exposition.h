/* exposition.h - Prometheus's text format. Samples may be added in any order. */
#pragma once

#include "base/buffer.h"
#include "telemetry/metrics.h"

/* A zeroed struct is empty. */
struct exposition {
    struct buffer samples[METRIC_COUNT];
    struct buffer subject; /* the labels that each sample starts with */
};

/* Later samples are about this topic or subscription: `kind` is the label for its ID. With a NULL
 * `kind`, they are about the gateway. */
void exposition_set_subject(struct exposition *exposition, const char *project, const char *kind,
                            const char *id);

/* Of a counter or a gauge. */
void exposition_add(struct exposition *exposition, enum metric metric, struct metric_labels labels,
                    int64_t value);

/* Of any type. */
void exposition_add_value(struct exposition *exposition, enum metric metric,
                          struct metric_labels labels, const struct metric_value *value);

/* Adds the whole text to `out`, and leaves the exposition empty. */
void exposition_finish(struct exposition *exposition, struct buffer *out);
