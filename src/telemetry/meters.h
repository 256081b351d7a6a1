/* meters.h - a gateway's meters, by worker and by resource ID. Each worker's have a lock, which is
 * taken to make, drop or sum a meter, and never to count in one. */
#pragma once

#include "telemetry/meter.h"

/* For what concerns no resource. */
#define METERS_GATEWAY 0

struct meters;

struct meters *meters_new(int workers);

/* Accepts NULL. */
void meters_free(struct meters *meters);

/* For that worker's thread. The meter is made if need be, and lasts until it is pruned. */
struct meter *meters_find(struct meters *meters, int worker, uint64_t id);

/* For that worker's thread. Frees the meters of the resources that are gone. */
void meters_prune(struct meters *meters, int worker, bool (*exists)(void *arg, uint64_t id),
                  void *arg);

/* For any thread. Adds the sum of what the workers have counted of the resource. */
void meters_expose(struct meters *meters, uint64_t id, struct exposition *exposition);
