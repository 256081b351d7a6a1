/* mapping.h - fills a message, by its descriptor, from JSON, YAML or a URL's query.
 *
 * Names are snake_case or camelCase, and null leaves a field unset. An error gives the path of the
 * field and what was expected, never the value, which may be a secret. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/error.h"
#include "model/node.h"

/* Sets the fields that `root` names to copies in `arena`. On failure *line is that of the node at
 * fault, and `message` may be half filled. */
bool mapping_fill(ProtobufCMessage *message, const struct node *root, struct arena *arena,
                  int *line, struct error *err);

/* Sets one field from a query parameter's decoded text. */
bool mapping_set_text(ProtobufCMessage *message, const char *field_name, const char *text,
                      struct arena *arena, struct error *err);
