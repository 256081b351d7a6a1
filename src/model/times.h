/* times.h - the API's durations and timestamps, as microseconds and as text. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "model/common.pb-c.h"

/* NULL is 0. Rounds up, and saturates. */
micros duration_micros(const Duration *duration);
Duration *duration_new(micros span, struct arena *arena);

/* Reads a number and a unit (ms, s, m, h or d), or several: "0.25s", "10m", "1h30m". */
bool duration_read(const char *text, size_t size, Duration *out);

/* Adds "600s" or "0.250s". */
void duration_write(const Duration *duration, struct buffer *out);

/* NULL is 0. Rounds up, and saturates. */
micros timestamp_micros(const Timestamp *timestamp);
Timestamp *timestamp_new(micros since_1970, struct arena *arena);

/* Both read RFC 3339, with any offset. timestamp_parse() rounds up. */
bool timestamp_read(const char *text, size_t size, Timestamp *out);
bool timestamp_parse(const char *text, size_t size, micros *out);
