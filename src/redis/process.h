/* process.h - one run of redis-server as a child of this thread.
 *
 * The kernel kills it when the thread ends, however that happens. It has a session of its own,
 * so a terminal's signals reach only the gateway. Its warnings go to our log. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct event_base;
struct redis_process;

/* The child locks `lock_path` before it becomes Redis and until it dies, waiting if need be for
 * a predecessor that is still dying. `arguments` ends with NULL. Borrows `base`. */
struct redis_process *redis_process_start(struct event_base *base, const char *lock_path,
                                          const char *const *arguments, struct error *err);

pid_t redis_process_id(const struct redis_process *process);

/* Does not wait. If it has ended, `how` says in what way. */
bool redis_process_has_ended(struct redis_process *process, struct error *how);

/* Kills what is left of it, its own children included. Accepts NULL. */
void redis_process_free(struct redis_process *process);
