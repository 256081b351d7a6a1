/* scalar.h - a field's value, read from text. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "model/node.h"

/* Stores what `node` means for `field` in `value`, with copies in `arena`. Durations, timestamps
 * and field masks count as scalars. Returns NULL, or else what was expected. */
const char *scalar_read(const ProtobufCFieldDescriptor *field, const struct node *node, void *value,
                        struct arena *arena);
