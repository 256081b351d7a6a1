/* clock.h - time. Every instant and duration in the program is in microseconds. */
#pragma once

#include <stdint.h>

typedef int64_t micros;

#define MILLISECOND ((micros)1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER INT64_MAX

/* Monotonic, and counts suspended time: for all local deadlines. */
micros clock_now(void);

/* Since 1970: only for what people and endpoints read. Shared deadlines use Redis's clock. */
micros clock_wall(void);
