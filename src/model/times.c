#include "model/times.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "model/wire.h"

#define NANOS_PER_SECOND 1000000000
#define LONGEST_MILLIS (INT64_C(315576000000) * 1000) /* protobuf's 10,000 years */

struct cursor {
    const char *at, *end;
};

static micros to_micros(int64_t seconds, int32_t nanos)
{
    const int64_t limit = INT64_MAX / SECOND - 3; /* leaves room for any `nanos` */
    if (seconds > limit || seconds < -limit)
        return seconds > 0 ? INT64_MAX : INT64_MIN;
    return seconds * SECOND + nanos / 1000 + (nanos % 1000 > 0);
}

micros duration_micros(const Duration *duration)
{
    return duration ? to_micros(duration->seconds, duration->nanos) : 0;
}

micros timestamp_micros(const Timestamp *timestamp)
{
    return timestamp ? to_micros(timestamp->seconds, timestamp->nanos) : 0;
}

Duration *duration_new(micros span, struct arena *arena)
{
    Duration *duration = wire_new(&duration__descriptor, arena);
    duration->seconds = span / SECOND;
    duration->nanos = (int32_t)(span % SECOND * 1000);
    return duration;
}

Timestamp *timestamp_new(micros since_1970, struct arena *arena)
{
    Timestamp *timestamp = wire_new(&timestamp__descriptor, arena);
    micros fraction = since_1970 % SECOND;
    timestamp->seconds = since_1970 / SECOND - (fraction < 0);
    timestamp->nanos = (int32_t)((fraction + SECOND) % SECOND * 1000);
    return timestamp;
}

static bool take(struct cursor *in, const char *word)
{
    size_t size = strlen(word);
    if ((size_t)(in->end - in->at) < size || memcmp(in->at, word, size) != 0)
        return false;
    in->at += size;
    return true;
}

/* Returns how many digits it took, `most` at most. */
static int take_digits(struct cursor *in, int most, int64_t *out)
{
    int count = 0;
    for (*out = 0; count < most && in->at < in->end && isdigit((unsigned char)*in->at); count++)
        *out = *out * 10 + (*in->at++ - '0');
    return count;
}

/* Takes a point and 1 to 9 decimals, if a point is next. */
static bool take_fraction(struct cursor *in, int64_t *billionths)
{
    *billionths = 0;
    if (!take(in, "."))
        return true;
    int count = take_digits(in, 9, billionths);
    for (int i = count; i < 9; i++)
        *billionths *= 10;
    return count > 0;
}

/* Returns the unit in milliseconds, or 0. */
static int64_t take_unit(struct cursor *in)
{
    static const struct {
        const char *name;
        micros span;
    } units[] = {{"ms", MILLISECOND}, {"s", SECOND}, {"m", MINUTE}, {"h", HOUR}, {"d", DAY}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (take(in, units[i].name))
            return units[i].span / MILLISECOND;
    return 0;
}

bool duration_read(const char *text, size_t size, Duration *out)
{
    struct cursor in = {text, text + size};
    int sign = take(&in, "-") ? -1 : 1;
    int64_t millis = 0, nanos = 0, previous_unit = INT64_MAX;
    do {
        int64_t whole, billionths;
        if (!take_digits(&in, 15, &whole) || !take_fraction(&in, &billionths))
            return false;
        int64_t unit = take_unit(&in);
        if (unit == 0 || unit >= previous_unit || whole > (LONGEST_MILLIS - millis) / unit)
            return false;
        millis += whole * unit;
        nanos += billionths * unit / 1000;
        previous_unit = unit;
    } while (in.at < in.end);
    nanos += millis % 1000 * 1000000;
    out->seconds = sign * (millis / 1000 + nanos / NANOS_PER_SECOND);
    out->nanos = (int32_t)(sign * (nanos % NANOS_PER_SECOND));
    return true;
}

void duration_write(const Duration *duration, struct buffer *out)
{
    bool negative = duration->seconds < 0 || duration->nanos < 0;
    uint64_t seconds = (uint64_t)duration->seconds;
    uint32_t fraction = negative ? -(uint32_t)duration->nanos : (uint32_t)duration->nanos;
    buffer_printf(out, "%s%" PRIu64, negative ? "-" : "", negative ? -seconds : seconds);
    if (fraction > 0) {
        int decimals = 9;
        for (; fraction % 1000 == 0; fraction /= 1000)
            decimals -= 3;
        buffer_printf(out, ".%0*" PRIu32, decimals, fraction);
    }
    buffer_add_text(out, "s");
}

static bool take_part(struct cursor *in, int digits, int lowest, int highest, int *out)
{
    int64_t number;
    if (take_digits(in, digits, &number) != digits || number < lowest || number > highest)
        return false;
    *out = (int)number;
    return true;
}

static bool take_date(struct cursor *in, int64_t *midnight)
{
    int year, month, day;
    if (!(take_part(in, 4, 1, 9999, &year) && take(in, "-") && take_part(in, 2, 1, 12, &month) &&
          take(in, "-") && take_part(in, 2, 1, 31, &day)))
        return false;
    struct tm parts = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *midnight = timegm(&parts);
    return parts.tm_mday == day; /* timegm() moves 30 February into March */
}

/* Takes HH:MM. */
static bool take_clock(struct cursor *in, int64_t *seconds)
{
    int hour, minute;
    if (!(take_part(in, 2, 0, 23, &hour) && take(in, ":") && take_part(in, 2, 0, 59, &minute)))
        return false;
    *seconds = hour * 3600 + minute * 60;
    return true;
}

static bool take_offset(struct cursor *in, int64_t *seconds)
{
    *seconds = 0;
    if (take(in, "Z") || take(in, "z"))
        return true;
    bool west = take(in, "-");
    if (!(west || take(in, "+")) || !take_clock(in, seconds))
        return false;
    *seconds *= west ? -1 : 1;
    return true;
}

bool timestamp_read(const char *text, size_t size, Timestamp *out)
{
    if (size == 0)
        return false;
    struct cursor in = {text, text + size};
    int64_t midnight, clock, nanos, offset;
    int second;
    if (!(take_date(&in, &midnight) && (take(&in, "T") || take(&in, "t") || take(&in, " ")) &&
          take_clock(&in, &clock) && take(&in, ":") && take_part(&in, 2, 0, 60, &second) &&
          take_fraction(&in, &nanos) && take_offset(&in, &offset) && in.at == in.end))
        return false;
    out->seconds = midnight + clock + second - offset;
    out->nanos = (int32_t)nanos;
    return true;
}

bool timestamp_parse(const char *text, size_t size, micros *out)
{
    Timestamp timestamp = TIMESTAMP__INIT;
    if (!timestamp_read(text, size, &timestamp))
        return false;
    *out = timestamp_micros(&timestamp);
    return true;
}
