/* halt.h - why sending stopped, and when it may go on without further news. */
#pragma once

#include "base/clock.h"
#include "model/operations.pb-c.h"

struct halt {
    Limit limit;
    micros until; /* on clock_now(), or NEVER */
};
