/* mask.h - partial updates of a resource. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "model/common.pb-c.h"

/* Gives each masked field of `target` its value in `source`, copied into `arena`; one that is unset
 * there is cleared. Paths are snake_case or camelCase, and may be nested. Refuses an empty or NULL
 * mask, and paths that are unknown, immutable or output only; `target` is then unchanged.
 * Validate the result. */
bool mask_apply(ProtobufCMessage *target, const ProtobufCMessage *source, const FieldMask *mask,
                struct arena *arena, struct error *err);
