/* embedded.h - the gateway's own redis-server, kept running in a data folder.
 *
 * It listens on a private Unix socket only, syncs every write, and evicts nothing. It is
 * restarted if it dies, and dies with the gateway. All but embedded_redis_has_room() is for the
 * main thread, because the kernel ties the server's life to the thread that started it. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct event_base;
struct embedded_redis;

/* Creates and locks `data_dir`, starts the server, and blocks until it listens, which is before
 * it has loaded its data. `max_memory` is in bytes; 0 fits it to the machine. Borrows `base`,
 * which must be the loop that handles the process's signals. */
struct embedded_redis *embedded_redis_start(struct event_base *base, const char *data_dir,
                                            int64_t max_memory, struct error *err);

/* For redis_target_new(). Valid in this process only. */
const char *embedded_redis_url(const struct embedded_redis *redis);

/* Whether the disk has room for more messages; if not, `why` is RESOURCE_EXHAUSTED. Any thread
 * may ask, and it makes no system call. */
bool embedded_redis_has_room(const struct embedded_redis *redis, struct error *why);

/* Shuts the server down, blocking for a few seconds at most, and frees `redis`. Free its clients
 * first. Accepts NULL. */
void embedded_redis_stop(struct embedded_redis *redis);
