/* json.h - messages to and from protobuf's JSON form, which the REST API speaks. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Sets the fields of `into` that the text names, to values that live in `arena`. No text at all,
 * and `""`, mean `{}`. After a failure `into` may be half filled. */
bool json_decode(ProtobufCMessage *into, const char *text, size_t size, struct arena *arena,
                 struct error *err);

/* Adds the message to `out`, with camelCase names and without the fields that are unset. */
void json_encode(const void *message, bool enums_as_numbers, struct buffer *out);
