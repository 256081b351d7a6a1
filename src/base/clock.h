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

/* Since 1970, by this machine: for tokens, signatures and logs, which Redis's clock must not be
 * able to spoil for a whole fleet. It may step either way. */
micros clock_wall(void);

/* The same by Redis's clock, once that has been heard: for all that is stored, or is compared with
 * what is, so that gateways agree whatever their machines say. */
micros clock_redis(void);

/* Redis's clock showed `time` at some instant from `asked_at` until now. Moves clock_redis() as
 * little as agrees with that, and returns by how much. Any thread may call it. */
micros clock_follow(micros time, micros asked_at);
