/* moves.h - telling the slots that are torn between two shards. No I/O.
 *
 * A primary that is giving a slot away turns its commands back. But Redis 7 does not tell the
 * replicas, so one that takes over then would serve the keys that are left as if they were all.
 * Only the primary that was receiving the slot still knows. */
#pragma once

#include <stdint.h>

#include "redis/slots.h"

/* Sets of slots. A zeroed struct has none. */
struct redis_moves {
    uint64_t arriving[REDIS_SLOTS / 64], leaving[REDIS_SLOTS / 64];
};

/* From a primary's reply to CLUSTER NODES. */
void redis_moves_read(struct redis_moves *moves, const char *nodes);

void redis_moves_add(struct redis_moves *sum, const struct redis_moves *more);

/* Whether the slot is arriving somewhere and leaving nowhere. */
bool redis_moves_is_torn(const struct redis_moves *sum, int slot);

/* The first such slot, or -1. */
int redis_moves_first_torn(const struct redis_moves *sum);
