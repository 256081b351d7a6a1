/* dial.h - opening a socket to Redis.
 *
 * A short-lived thread resolves the name and tries each address, so names mean what they mean to
 * every other program on the machine, and a slow resolver holds up no loop. */
#pragma once

#include "redis/url.h"

struct event_base;
struct redis_dial;

/* Runs once, never from inside redis_dial_start(), and ends the dial. It owns `fd`, a connected
 * non-blocking socket, unless there is an error. */
typedef void redis_dialled_fn(void *arg, int fd, const struct error *err);

/* Borrows `base`. */
struct redis_dial *redis_dial_start(struct event_base *base, const struct redis_url *url,
                                    redis_dialled_fn *done, void *arg);

/* Ends the dial at once, without its callback. Accepts NULL. */
void redis_dial_cancel(struct redis_dial *dial);
