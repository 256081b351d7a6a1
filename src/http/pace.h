/* pace.h - how slow a client may be. Only the client's own turn is timed, never a handler's. */
#pragma once

#include <stddef.h>

#include "base/clock.h"
#include "base/error.h"

/* The longest silence within a request, or while a reply waits to be read. */
#define PACE_PATIENCE (20 * SECOND)

/* From a connection's start to the end of its TLS handshake. */
#define PACE_HANDSHAKE (5 * SECOND)

/* A transfer that falls PACE_PATIENCE behind this rate is too slow. */
#define PACE_MIN_BYTES_PER_SECOND 1024

/* How long a connection with no call is kept. */
#define PACE_IDLE (10 * MINUTE)

/* The deadline of a transfer that was due at `due` (NEVER if it starts now) and has moved
 * `size` more bytes. */
micros pace_extend(micros due, size_t size, micros now);

/* What a client that missed its deadline is told. */
extern const struct error pace_too_slow;
