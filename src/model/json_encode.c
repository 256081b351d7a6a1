#include "model/json.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/check.h"
#include "base/text.h"
#include "model/fields.h"
#include "model/times.h"

static void add_char(struct buffer *out, char character)
{
    buffer_add(out, &character, 1);
}

static void add_name(struct buffer *out, const char *snake_case)
{
    char *start = buffer_reserve(out, strlen(snake_case) + 3), *at = start;
    *at++ = '"';
    for (const char *from = snake_case; *from; from++)
        *at++ = (char)(*from == '_' ? toupper((unsigned char)*++from) : *from);
    *at++ = '"';
    *at++ = ':';
    out->size += (size_t)(at - start);
}

/* Prefers 0.1 to 0.10000000000000001, where both read back the same. */
static void add_double(struct buffer *out, double number)
{
    char text[32];
    (void)snprintf(text, sizeof text, "%.*g", DBL_DIG, number);
    if (strtod(text, NULL) != number)
        (void)snprintf(text, sizeof text, "%.*g", DBL_DECIMAL_DIG, number);
    buffer_add_text(out, text);
}

static void add_enum(struct buffer *out, const ProtobufCEnumDescriptor *type, int32_t number,
                     bool as_number)
{
    const ProtobufCEnumValue *named = protobuf_c_enum_descriptor_get_value(type, number);
    if (named && !as_number)
        text_add_json(out, named->name, strlen(named->name));
    else
        buffer_printf(out, "%" PRId32, number);
}

static void add_bytes(struct buffer *out, const ProtobufCBinaryData *bytes, bool binary)
{
    if (!binary) {
        text_add_json(out, bytes->data, bytes->len);
        return;
    }
    add_char(out, '"');
    text_add_base64(out, bytes->data, bytes->len);
    add_char(out, '"');
}

static void add_message(struct buffer *out, const void *message, bool enums_as_numbers)
{
    const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)message)->descriptor;
    if (type != &duration__descriptor && type != &timestamp__descriptor) {
        json_encode(message, enums_as_numbers, out);
        return;
    }
    add_char(out, '"');
    if (type == &duration__descriptor)
        duration_write(message, out);
    else
        text_add_time(out, timestamp_micros(message));
    add_char(out, '"');
}

static void add_value(struct buffer *out, const ProtobufCFieldDescriptor *field, const void *value,
                      bool enums_as_numbers)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT32:
        buffer_printf(out, "%" PRId32, *(const int32_t *)value);
        break;
    case PROTOBUF_C_TYPE_INT64:
        buffer_printf(out, "\"%" PRId64 "\"", *(const int64_t *)value);
        break;
    case PROTOBUF_C_TYPE_DOUBLE:
        add_double(out, *(const double *)value);
        break;
    case PROTOBUF_C_TYPE_BOOL:
        buffer_add_text(out, *(const protobuf_c_boolean *)value ? "true" : "false");
        break;
    case PROTOBUF_C_TYPE_ENUM:
        add_enum(out, field->descriptor, *(const int32_t *)value, enums_as_numbers);
        break;
    case PROTOBUF_C_TYPE_STRING:
        text_add_json(out, *(char *const *)value, strlen(*(char *const *)value));
        break;
    case PROTOBUF_C_TYPE_BYTES:
        add_bytes(out, value, field_is_binary(field));
        break;
    default:
        CHECK(field->type == PROTOBUF_C_TYPE_MESSAGE);
        add_message(out, *(void *const *)value, enums_as_numbers);
    }
}

static void add_map_entry(struct buffer *out, const ProtobufCMessage *entry)
{
    const ProtobufCFieldDescriptor *fields = entry->descriptor->fields;
    add_value(out, &fields[0], FIELD_VALUE(entry, &fields[0]), false);
    add_char(out, ':');
    add_value(out, &fields[1], FIELD_VALUE(entry, &fields[1]), false);
}

static void add_repeated(struct buffer *out, const void *message,
                         const ProtobufCFieldDescriptor *field, bool enums_as_numbers)
{
    bool map = field_is_map(field);
    const char *values = *(char **)FIELD_VALUE(message, field);
    size_t stride = field_value_size(field);
    add_char(out, map ? '{' : '[');
    for (size_t i = 0; i < FIELD_COUNT(message, field); i++) {
        const void *value = values + i * stride;
        if (i > 0)
            add_char(out, ',');
        if (map)
            add_map_entry(out, *(ProtobufCMessage *const *)value);
        else
            add_value(out, field, value, enums_as_numbers);
    }
    add_char(out, map ? '}' : ']');
}

static bool is_set(const void *message, const ProtobufCFieldDescriptor *field)
{
    const void *value = FIELD_VALUE(message, field);
    if (field_is_repeated(field))
        return FIELD_COUNT(message, field) > 0;
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return *(char *const *)value && **(char *const *)value;
    if (field->type == PROTOBUF_C_TYPE_BYTES)
        return ((const ProtobufCBinaryData *)value)->len > 0;
    return memcmp(value, &(uint64_t){0}, field_value_size(field)) != 0;
}

void json_encode(const void *message, bool enums_as_numbers, struct buffer *out)
{
    const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)message)->descriptor;
    add_char(out, '{');
    size_t empty_size = out->size;
    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        if (!is_set(message, field))
            continue;
        if (out->size > empty_size)
            add_char(out, ',');
        add_name(out, field->name);
        if (field_is_repeated(field))
            add_repeated(out, message, field, enums_as_numbers);
        else
            add_value(out, field, FIELD_VALUE(message, field), enums_as_numbers);
    }
    add_char(out, '}');
}
