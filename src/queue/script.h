/* script.h - running a script in a topic's slot, with a catalog that is new enough for it. */
#pragma once

#include "queue/catalog.h"
#include "queue/reply.h"
#include "queue/scripts.h"

/* Makes the command from the catalog as it is now, or returns NULL and fills `err`. */
typedef struct redis_command *script_build_fn(void *arg, struct error *err);

/* Builds and sends a command. If it cannot be built, or the slot calls it stale, the catalog is
 * refreshed and it is built again. So `done` never sees 'stale', nor NOT_FOUND for a resource that
 * was created before this call. */
void script_run(struct queue *queue, enum redis_lane lane, script_build_fn *build,
                redis_done_fn *done, void *arg);

/* A command with the arguments that parts/topic.lua reads. */
struct redis_command *script_in_slot(const struct queue *queue, const struct redis_script *script,
                                     uint64_t slot);

/* And those that parts/subscription.lua reads. */
struct redis_command *script_on_subscription(const struct queue *queue,
                                             const struct redis_script *script,
                                             const struct resource *subscription);

/* And those that parts/transitions.lua reads. */
struct redis_command *script_with_policy(const struct queue *queue,
                                         const struct redis_script *script,
                                         const struct resource *subscription);

/* Adds *packed as one argument, and clears it. */
void script_add_packed(struct redis_command *command, struct buffer *packed);
