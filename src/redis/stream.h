/* stream.h - bytes to and from a connected socket, plain or through TLS.
 *
 * Not a bufferevent, which would read 4 KiB at a time and wait a turn of the loop to write. */
#pragma once

#include <stdint.h>
#include <sys/uio.h>

#include "redis/target.h"

struct event_base;
struct redis_stream;

/* Reading or writing may now get further. It may free the stream. */
typedef void redis_stream_ready_fn(void *arg);

/* Takes `fd`. Borrows `base` and `target`. */
struct redis_stream *redis_stream_new(struct event_base *base, const struct redis_target *target,
                                      int fd, redis_stream_ready_fn *ready, void *arg);

/* Accepts NULL. */
void redis_stream_free(struct redis_stream *stream);

/* Both return the bytes moved, 0 if the caller must wait for `ready`, or -1 with an error.
 * A write that follows a 0 must offer the same bytes again, and may offer more. */
ssize_t redis_stream_read(struct redis_stream *stream, char *into, size_t room, struct error *err);
ssize_t redis_stream_write(struct redis_stream *stream, struct iovec *parts, size_t count,
                           struct error *err);

/* Positions in the outgoing bytes: how far the kernel has been given them, and how far the other
 * side has taken them. */
int64_t redis_stream_written(const struct redis_stream *stream);
int64_t redis_stream_delivered(const struct redis_stream *stream);
