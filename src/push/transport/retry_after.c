#include "push/transport/retry_after.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

/* Seconds since 1970, or -1. libcurl alone would read "-20301231" as a date. */
static time_t parse_date(const char *text)
{
    return text && strchr(text, ':') ? curl_getdate(text, NULL) : -1;
}

static long long seconds_until(const char *value, const char *date, micros wall_now)
{
    const char *after_digits = value + strspn(value, "0123456789");
    if (after_digits[strspn(after_digits, " \t")] == '\0')
        return strtoll(value, NULL, 10); /* saturates */
    time_t then = parse_date(value);
    time_t now = parse_date(date);
    return then < 0 ? 0 : then - (now < 0 ? wall_now / SECOND : now);
}

micros retry_after_parse(const char *value, const char *date, micros wall_now)
{
    long long seconds = seconds_until(value, date, wall_now);
    return seconds <= 0 ? 0 : MIN(seconds, RETRY_AFTER_MAX / SECOND) * SECOND;
}
