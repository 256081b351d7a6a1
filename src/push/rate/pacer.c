#include "push/rate/pacer.h"

#include <math.h>

/* Timers fire late, and at thousands a second that would cost most of the rate. So the schedule
 * may be caught up on by this much, and is stretched by as much each second to pay for it. */
#define SLACK (10 * MILLISECOND)

/* Up to this rate lateness costs little, so POSTs keep their full distance. */
#define EXACT_RATE 20

/* Keeps the arithmetic in range, however small the rate. */
#define LONGEST_INTERVAL (36500 * DAY)

void pacer_set_rate(struct pacer *pacer, double per_second)
{
    pacer->slack = per_second > EXACT_RATE ? SLACK : 0;
    pacer->interval =
        per_second > 0 ? fmin((SECOND + pacer->slack) / per_second, LONGEST_INTERVAL) : 0;
}

micros pacer_ready_at(const struct pacer *pacer)
{
    if (pacer->interval == 0 || !pacer->started)
        return 0;
    return (micros)ceil(pacer->due_at + pacer->interval);
}

void pacer_send(struct pacer *pacer, micros now)
{
    double earliest = (double)now - pacer->slack;
    pacer->due_at = pacer->started ? fmax(pacer->due_at + pacer->interval, earliest) : (double)now;
    pacer->started = true;
}
