/* json_string.h - reads one JSON string. One without escapes costs two searches and a copy. */
#pragma once

#include "base/arena.h"
#include "model/node.h"

/* Moves *at from after the opening quote to after the closing one, and makes `node` a text in
 * `arena`. Otherwise returns what is wrong, and leaves *at there. */
const char *json_string_read(const char **at, const char *end, struct node *node,
                             struct arena *arena);
