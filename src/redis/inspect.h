/* inspect.h - what a server says of itself, and whether it is fit to hold messages. No I/O. */
#pragma once

#include <hiredis/hiredis.h>
#include <stdint.h>

#include "redis/target.h"

/* `info` is the text of INFO. A missing field is 0. */
int64_t redis_inspect_number(const char *info, const char *field);
bool redis_inspect_equals(const char *info, const char *field, const char *value);

/* Checks the version, the role, eviction and, as far as INFO shows it, durability.
 * A server that is still loading is UNAVAILABLE; all else is FAILED_PRECONDITION. */
bool redis_inspect_info(const char *info, enum redis_durability accepted, struct error *err);

/* Checks the reply, perhaps an error, to `CONFIG GET` with this pattern. */
#define REDIS_FSYNC_SETTINGS "*appendfsync*"
bool redis_inspect_fsync(const redisReply *settings, enum redis_durability accepted,
                         struct error *err);
