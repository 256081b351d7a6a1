#include "model/scalar.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/check.h"
#include "base/text.h"
#include "model/base64.h"
#include "model/fields.h"
#include "model/times.h"
#include "model/wire.h"

#define LARGEST_EXACT_DOUBLE 0x1p53
#define MAX_MASK_SIZE 4096

/* Reads a finite decimal number. Returns what follows it, or NULL. */
static const char *take_number(const char *text, double *out)
{
    char *end;
    *out = strtod(text, &end);
    bool decimal = end > text && (size_t)(end - text) <= strspn(text, "0123456789+-.eE");
    return decimal && isfinite(*out) ? end : NULL;
}

/* Returns 0 for what is no unit. */
static double size_unit(const char *name)
{
    static const struct {
        const char *name;
        double bytes;
    } units[] = {{"B", 1},        {"KB", 1e3},     {"MB", 1e6},     {"GB", 1e9},    {"TB", 1e12},
                 {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasecmp(name + (*name == ' '), units[i].name) == 0)
            return units[i].bytes;
    return 0;
}

static bool read_int32(const char *text, int32_t *out)
{
    double number;
    const char *rest = take_number(text, &number);
    if (!rest || *rest || number != trunc(number) || number < INT32_MIN || number > INT32_MAX)
        return false;
    *out = (int32_t)number;
    return true;
}

/* The 64-bit numbers that people write are sizes, so they may have a unit. */
static bool read_int64(const char *text, int64_t *out)
{
    double number;
    const char *rest = take_number(text, &number);
    if (!rest)
        return false;
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    if (!*end)
        return errno == 0;

    double unit = *rest ? size_unit(rest) : 1;
    number = *rest ? round(number * unit) : number;
    if (unit == 0 || number != trunc(number) || fabs(number) > LARGEST_EXACT_DOUBLE)
        return false;
    *out = (int64_t)number;
    return true;
}

static bool read_double(const char *text, double *out)
{
    const char *rest = take_number(text, out);
    return rest && !*rest;
}

static bool read_bool(const char *text, protobuf_c_boolean *out)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *out = i % 2 == 1;
            return true;
        }
    }
    return false;
}

/* Any number passes, as on the wire: a client may send back a value that it got elsewhere. */
static bool read_enum(const ProtobufCEnumDescriptor *type, const char *text, int32_t *out)
{
    const ProtobufCEnumValue *named = protobuf_c_enum_descriptor_get_value_by_name(type, text);
    if (named)
        *out = named->value;
    return named || read_int32(text, out);
}

static bool read_mask(const char *text, FieldMask *mask, struct arena *arena)
{
    size_t size = strlen(text);
    if (size > MAX_MASK_SIZE || utf8_valid_prefix(text, size) < size)
        return false;
    mask->paths = ARENA_ARRAY(arena, char *, size / 2 + 1);
    char *rest;
    for (char *path = strtok_r(arena_text(arena, text), ", ", &rest); path;
         path = strtok_r(NULL, ", ", &rest))
        mask->paths[mask->n_paths++] = path;
    return true;
}

static const char *read_message(const ProtobufCMessageDescriptor *type, const char *text,
                                void **out, struct arena *arena)
{
    *out = wire_new(type, arena);
    if (type == &duration__descriptor)
        return duration_read(text, strlen(text), *out)
                   ? NULL
                   : "a duration with its unit, such as 250ms, 30s, 10m, 2h or 7d";
    if (type == &timestamp__descriptor)
        return timestamp_read(text, strlen(text), *out)
                   ? NULL
                   : "an RFC 3339 time, such as 2030-01-31T09:00:00Z";
    if (type == &field_mask__descriptor)
        return read_mask(text, *out, arena) ? NULL : "field names with commas between";
    return "keys with values";
}

static const char *read_text(const ProtobufCFieldDescriptor *field, const struct node *node,
                             void *value, struct arena *arena)
{
    if (field->type == PROTOBUF_C_TYPE_BYTES && field_is_binary(field))
        return node->kind == NODE_TEXT && base64_decode(node->text, node->size, value, arena)
                   ? NULL
                   : "a base64 string, without spaces or line breaks";
    if (node->kind != NODE_TEXT)
        return "a string";
    if (utf8_valid_prefix(node->text, node->size) < node->size)
        return "UTF-8 text";
    char *copy = arena_copy(arena, node->text, node->size);
    if (field->type == PROTOBUF_C_TYPE_BYTES) {
        *(ProtobufCBinaryData *)value = (ProtobufCBinaryData){node->size, (uint8_t *)copy};
        return NULL;
    }
    *(char **)value = copy;
    return strlen(copy) == node->size ? NULL : "text without NUL";
}

const char *scalar_read(const ProtobufCFieldDescriptor *field, const struct node *node, void *value,
                        struct arena *arena)
{
    if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_BYTES)
        return read_text(field, node, value, arena);

    /* A list, a map or text with a NUL is read as "", which is no number, time or field name. */
    const char *text = node->text && strlen(node->text) == node->size ? node->text : "";
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT32:
        return read_int32(text, value) ? NULL : "a whole number that fits in 32 bits";
    case PROTOBUF_C_TYPE_INT64:
        return read_int64(text, value) ? NULL : "a whole number, or a size such as 64MB or 2GiB";
    case PROTOBUF_C_TYPE_DOUBLE:
        return read_double(text, value) ? NULL : "a number, such as 200 or 0.5";
    case PROTOBUF_C_TYPE_BOOL:
        return read_bool(text, value) ? NULL : "true or false";
    case PROTOBUF_C_TYPE_ENUM:
        return read_enum(field->descriptor, text, value) ? NULL : "an enum's name or number";
    default:
        CHECK(field->type == PROTOBUF_C_TYPE_MESSAGE);
        return read_message(field->descriptor, text, value, arena);
    }
}
