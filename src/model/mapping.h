/* mapping.h - fills a message, by its descriptor, from JSON, YAML or a URL's query. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/error.h"

/* Sets one field, named in snake_case or camelCase, from a query parameter's decoded text. */
bool mapping_set_text(ProtobufCMessage *message, const char *field_name, const char *text,
                      struct arena *arena, struct error *err);
