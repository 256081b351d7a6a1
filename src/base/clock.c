#include "base/clock.h"

#include <stdatomic.h>
#include <time.h>

#include "base/macros.h"

static _Atomic micros redis_offset; /* from clock_now(), or 0 until Redis has been heard */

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

micros clock_redis(void)
{
    micros offset = atomic_load_explicit(&redis_offset, memory_order_relaxed);
    return offset ? clock_now() + offset : clock_wall();
}

micros clock_follow(micros time, micros asked_at)
{
    micros before = atomic_load_explicit(&redis_offset, memory_order_relaxed);
    micros now = clock_now();
    if (!before)
        before = clock_wall() - now;
    micros offset = MIN(MAX(before, time - now), time - asked_at);
    atomic_store_explicit(&redis_offset, offset, memory_order_relaxed);
    return offset - before;
}
