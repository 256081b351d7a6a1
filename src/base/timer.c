#include "base/timer.h"

#include <event2/event.h>

#include "base/check.h"
#include "base/memory.h"

struct timer {
    struct event *event;
    timer_fn *fire;
    void *arg;
    micros due; /* NEVER when idle, 0 when queued for this turn */
};

/* By default libevent reads a clock that ticks every 4 ms, and only once a turn. */
struct event_base *timer_loop_new(void)
{
    struct event_config *config = event_config_new();
    CHECK(config);
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);
    struct event_base *base = event_base_new_with_config(config);
    CHECK(base);
    event_config_free(config);
    return base;
}

static void on_event(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct timer *timer = arg;
    timer->due = NEVER;
    timer->fire(timer->arg);
}

struct timer *timer_new(struct event_base *base, timer_fn *fire, void *arg)
{
    struct timer *timer = NEW(struct timer);
    *timer = (struct timer){evtimer_new(base, on_event, timer), fire, arg, NEVER};
    CHECK(timer->event);
    return timer;
}

void timer_set(struct timer *timer, micros delay)
{
    evtimer_del(timer->event);
    timer->due = NEVER;
    if (delay == NEVER)
        return;
    delay = MAX(delay, 0);
    timer->due = clock_now() + delay;
    evtimer_add(timer->event, (&(struct timeval){delay / SECOND, delay % SECOND}));
}

void timer_set_sooner(struct timer *timer, micros delay)
{
    if (timer->due != 0 && delay != NEVER && clock_now() + delay < timer->due)
        timer_set(timer, delay);
}

void timer_soon(struct timer *timer)
{
    if (timer->due == 0)
        return;
    timer->due = 0;
    event_active(timer->event, EV_TIMEOUT, 1);
}

void timer_free(struct timer *timer)
{
    if (!timer)
        return;
    event_free(timer->event);
    free(timer);
}
