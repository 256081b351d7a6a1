/* cluster.h - the primaries of a Redis Cluster, and which has each slot.
 *
 * The map follows MOVED at once, and is surveyed for as long as anything is amiss. The Cluster
 * counts as up while any primary is, so that one that is sick fails only its own slots' commands.
 */
#pragma once

#include "redis/node.h"

struct redis_cluster;

/* Borrows `purpose`. */
struct redis_cluster *redis_cluster_new(const struct redis_purpose *purpose,
                                        const struct redis_observer *observer);

/* Accepts NULL. */
void redis_cluster_free(struct redis_cluster *cluster);

/* As `find` in router.h. A primary that has just come up is not used until all have said which
 * slots they are moving, nor is a slot that is torn: see moves.h. */
struct redis_node *redis_cluster_primary(const struct redis_cluster *cluster, int slot,
                                         struct error *why);

/* Takes note of an error reply from one of its primaries. */
void redis_cluster_learn(struct redis_cluster *cluster, const struct redis_node *node,
                         const redisReply *error);

void redis_cluster_visit(const struct redis_cluster *cluster, redis_health_fn *visit, void *arg);
