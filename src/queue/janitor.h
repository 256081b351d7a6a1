/* janitor.h - what must happen even when no consumer is asking: leases lapse, retention ends, dead
 * letters move, idle resources expire and abandoned jobs resume.
 *
 * Whoever leases or settles learns when the next chore is due, and plans it here. In case that
 * worker dies, each also sweeps slowly through its share of the catalog. */
#pragma once

#include "base/clock.h"
#include "queue/queue.h"

struct janitor *janitor_new(struct queue *queue);
void janitor_free(struct janitor *janitor);

/* Looks after the resource within `delay`, which may be NEVER. */
void janitor_plan(struct janitor *janitor, uint64_t id, micros delay);

/* Starts nothing more. */
void janitor_stop(struct janitor *janitor);

bool janitor_is_idle(const struct janitor *janitor);
