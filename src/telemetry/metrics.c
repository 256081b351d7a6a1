#include "telemetry/metrics.h"

#include "base/clock.h"
#include "base/macros.h"

#define HISTOGRAM(...)                                     \
    {                                                      \
        "histogram", COUNT_OF(((int64_t[]){__VA_ARGS__})), \
        {                                                  \
            __VA_ARGS__                                    \
        }                                                  \
    }

static const struct metric_type COUNTER = {.name = "counter"}, GAUGE = {.name = "gauge"};

static const struct metric_type SIZES =
    HISTOGRAM(256, KIB, 4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB, 4 * MIB);

static const struct metric_type LATENCIES =
    HISTOGRAM(MILLISECOND, 5 * MILLISECOND, 10 * MILLISECOND, 25 * MILLISECOND, 50 * MILLISECOND,
              100 * MILLISECOND, 250 * MILLISECOND, 500 * MILLISECOND, SECOND, 2500 * MILLISECOND,
              10 * SECOND, MINUTE);

static const struct metric_type AGES = HISTOGRAM(
    5 * MILLISECOND, 10 * MILLISECOND, 25 * MILLISECOND, 100 * MILLISECOND, 250 * MILLISECOND,
    SECOND, 5 * SECOND, 15 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY);

#define ROW(constant, name, type, first, second, help) {name, help, &(type), {first, second}},
const struct metric_row metric_rows[] = {METRICS(ROW)};
