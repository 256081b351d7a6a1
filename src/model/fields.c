#include "model/fields.h"

#include <ctype.h>
#include <string.h>

#include "base/check.h"
#include "base/spelling.h"

bool field_name_matches(const char *snake_case, const char *name, size_t size)
{
    for (size_t i = 0; i < size; i++, snake_case++) {
        if (*snake_case == '_' && name[i] == toupper((unsigned char)snake_case[1]))
            snake_case++;
        else if (*snake_case != name[i])
            return false;
        if (!*snake_case)
            return false;
    }
    return !*snake_case;
}

const ProtobufCFieldDescriptor *field_find(const ProtobufCMessageDescriptor *type, const char *name,
                                           size_t size)
{
    for (unsigned i = 0; i < type->n_fields; i++)
        if (field_name_matches(type->fields[i].name, name, size))
            return &type->fields[i];
    return NULL;
}

const ProtobufCFieldDescriptor *field_nearest(const ProtobufCMessageDescriptor *type,
                                              const char *name)
{
    struct spelling spelling = {.typed = name};
    const ProtobufCFieldDescriptor *nearest = NULL;
    for (unsigned i = 0; i < type->n_fields; i++)
        if (spelling_offer(&spelling, type->fields[i].name))
            nearest = &type->fields[i];
    return nearest;
}

bool field_is_repeated(const ProtobufCFieldDescriptor *field)
{
    return field->label == PROTOBUF_C_LABEL_REPEATED;
}

bool field_is_map(const ProtobufCFieldDescriptor *field)
{
    const ProtobufCMessageDescriptor *type = field->descriptor;
    return field->type == PROTOBUF_C_TYPE_MESSAGE && type->n_fields == 2 &&
           strcmp(type->fields[0].name, "key") == 0 && strcmp(type->fields[1].name, "value") == 0;
}

bool field_is_binary(const ProtobufCFieldDescriptor *field)
{
    return strcmp(field->name, "data") == 0 || strcmp(field->name, "etag") == 0;
}

size_t field_value_size(const ProtobufCFieldDescriptor *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_BOOL:
    case PROTOBUF_C_TYPE_ENUM:
    case PROTOBUF_C_TYPE_INT32:
        return sizeof(int32_t);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(int64_t);
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    default:
        CHECK(field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_MESSAGE);
        return sizeof(void *);
    }
}
