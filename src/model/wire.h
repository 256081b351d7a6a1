/* wire.h - protobuf messages to and from bytes. A message lives in the arena that made it. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Reads a client's bytes. Refuses a message that would take far more memory than its size, and
 * a `string` that is not UTF-8 or holds a NUL. Unknown fields are kept for validation to judge. */
void *wire_unpack(const ProtobufCMessageDescriptor *type, const void *data, size_t size,
                  struct arena *arena, struct error *err);

/* Reads bytes that we wrote ourselves, with none of those checks. */
void *wire_unpack_stored(const ProtobufCMessageDescriptor *type, const void *data, size_t size,
                         struct arena *arena, struct error *err);

/* Adds the message to the end of `out`. */
void wire_pack(const void *message, struct buffer *out);

/* A message with every field unset. */
void *wire_new(const ProtobufCMessageDescriptor *type, struct arena *arena);

/* A copy that shares nothing with `message`. */
void *wire_copy(const void *message, struct arena *arena);

/* Whether they pack to the same bytes, so the order of a map's entries counts (validation sorts
 * them). NULL equals only NULL. */
bool wire_equal(const void *left, const void *right);
