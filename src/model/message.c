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
