/* timer.h - one callback on an event loop, at a time or once the loop's turn has ended. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

struct event_base;
struct timer;

typedef void timer_fn(void *arg);

/* An event loop whose timers keep to the millisecond. Free it with event_base_free(). */
struct event_base *timer_loop_new(void);

/* Borrows `base`. The callback may free its timer. */
struct timer *timer_new(struct event_base *base, timer_fn *fire, void *arg);

/* Fires once, `delay` from now, in place of any earlier plan. NEVER cancels. */
void timer_set(struct timer *timer, micros delay);

/* The same, unless it would fire sooner already. */
void timer_set_sooner(struct timer *timer, micros delay);

/* Fires after the callbacks that this turn has queued, with no system call between. Many
 * calls in a turn fire it once, which is how work is coalesced. */
void timer_soon(struct timer *timer);

/* Accepts NULL. */
void timer_free(struct timer *timer);
