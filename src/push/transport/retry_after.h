/* retry_after.h - how long a Retry-After header asks us to wait. */
#pragma once

#include "base/clock.h"

#define RETRY_AFTER_MAX HOUR

/* `value` is seconds or a date; junk and the past give 0. A date is measured from the reply's own
 * `date` header, so that the two clocks need not agree, or from `wall_now` if that is NULL or junk.
 */
micros retry_after_parse(const char *value, const char *date, micros wall_now);
