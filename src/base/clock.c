#include "base/clock.h"

#include <time.h>

static micros read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

micros clock_now(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

micros clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}
