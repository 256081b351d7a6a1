/* fields.h - reaching a message's fields through its descriptor. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

/* The value of a field, or for a repeated one the pointer to its array. */
#define FIELD_VALUE(message, field) ((void *)((char *)(message) + (field)->offset))
#define FIELD_COUNT(message, field) (*(size_t *)((char *)(message) + (field)->quantifier_offset))

/* Whether the `size` bytes of `name` spell `snake_case`, as it is or in camelCase. */
bool field_name_matches(const char *snake_case, const char *name, size_t size);

/* The field with that name in either spelling, or NULL. */
const ProtobufCFieldDescriptor *field_find(const ProtobufCMessageDescriptor *type, const char *name,
                                           size_t size);

/* The field that `name` is likely a misspelling of, or NULL. */
const ProtobufCFieldDescriptor *field_nearest(const ProtobufCMessageDescriptor *type,
                                              const char *name);

bool field_is_repeated(const ProtobufCFieldDescriptor *field);

/* Whether its entries are a `key` and a `value`. */
bool field_is_map(const ProtobufCFieldDescriptor *field);

/* Whether a `bytes` field holds binary data. The others hold text that may contain NUL. */
bool field_is_binary(const ProtobufCFieldDescriptor *field);

/* The size of one value in memory. */
size_t field_value_size(const ProtobufCFieldDescriptor *field);
