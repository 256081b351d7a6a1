#include "model/message.h"

#include <string.h>

const ProtobufCBinaryData *message_attribute(const PubsubMessage *message, const char *key)
{
    size_t size = strlen(key);
    for (size_t i = 0; i < message->n_attributes; i++) {
        const Attribute *attribute = message->attributes[i];
        if (attribute->key.len == size && (!size || memcmp(attribute->key.data, key, size) == 0))
            return &attribute->value;
    }
    return NULL;
}

void message_add_attribute(PubsubMessage *message, const char *key, const char *value,
                           struct arena *arena)
{
    Attribute *attribute = arena_alloc(arena, sizeof *attribute);
    attribute__init(attribute);
    attribute->key = (ProtobufCBinaryData){strlen(key), (uint8_t *)arena_text(arena, key)};
    attribute->value = (ProtobufCBinaryData){strlen(value), (uint8_t *)arena_text(arena, value)};
    message->attributes[message->n_attributes++] = attribute;
}
