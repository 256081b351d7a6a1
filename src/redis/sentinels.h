/* sentinels.h - following the primary that Sentinels name.
 *
 * All of them are asked all the time, so one that is dead costs no time, and one that has missed
 * a failover is outranked by the others' higher epoch. While none answers, the primary stays. */
#pragma once

#include "redis/node.h"

struct redis_sentinels;

/* Borrows `purpose`. */
struct redis_sentinels *redis_sentinels_new(const struct redis_purpose *purpose,
                                            const struct redis_observer *observer);

/* Accepts NULL. */
void redis_sentinels_free(struct redis_sentinels *sentinels);

/* NULL until one is named. */
struct redis_node *redis_sentinels_primary(const struct redis_sentinels *sentinels);
