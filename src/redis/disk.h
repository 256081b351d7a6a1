/* disk.h - watches the embedded server's disk and applies space.h's policy to it. */
#pragma once

#include "redis/target.h"

struct event_base;
struct redis_disk;

/* `folder` is the server's, open. Borrows all its arguments. */
struct redis_disk *redis_disk_new(struct event_base *base, const struct redis_target *target,
                                  int folder);

/* Any thread may ask. */
bool redis_disk_has_room(const struct redis_disk *disk);

/* Deletes what an interrupted rewrite left behind. For when no server is running. */
void redis_disk_tidy(int folder);

/* Accepts NULL. */
void redis_disk_free(struct redis_disk *disk);
