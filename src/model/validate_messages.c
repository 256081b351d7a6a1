#include "model/validate.h"

#include <string.h>

#include "base/text.h"
#include "model/message.h"
#include "model/times.h"

enum {
    MAX_ATTRIBUTES = 100,
    MAX_KEY_SIZE = 256,
    MAX_VALUE_SIZE = 1024,
    MAX_ORDERING_KEY_SIZE = 1024,
};

static bool is_text(const ProtobufCBinaryData *bytes, size_t longest)
{
    return bytes->len <= longest && utf8_valid_prefix(bytes->data, bytes->len) == bytes->len;
}

static bool starts_with(const ProtobufCBinaryData *bytes, const char *prefix)
{
    return bytes->len >= strlen(prefix) && memcmp(bytes->data, prefix, strlen(prefix)) == 0;
}

static bool refuse_attribute(const ProtobufCBinaryData *key, const char *problem, struct error *err)
{
    return error_invalid(err, "attributes.%.*s %s", (int)key->len, (const char *)key->data,
                         problem);
}

static bool check_attribute(Attribute *const *attributes, size_t index, struct error *err)
{
    const Attribute *attribute = attributes[index];
    const ProtobufCBinaryData *key = &attribute->key;
    if (key->len == 0 || !is_text(key, MAX_KEY_SIZE))
        return error_invalid(err, "attributes must have keys of 1 to %d bytes of UTF-8",
                             MAX_KEY_SIZE);
    if (!is_text(&attribute->value, MAX_VALUE_SIZE))
        return refuse_attribute(key, "must be at most 1024 bytes of UTF-8", err);
    /* Google's own clients put their tracing in googclient_ attributes. */
    if (starts_with(key, "goog") && !starts_with(key, "googclient_"))
        return refuse_attribute(key, "starts with \"goog\", which is reserved", err);
    if (attribute->base.n_unknown_fields > 0)
        return refuse_attribute(key, "has more than a key and a value", err);
    for (size_t i = 0; i < index; i++) {
        const ProtobufCBinaryData *other = &attributes[i]->key;
        if (other->len == key->len && memcmp(other->data, key->data, key->len) == 0)
            return refuse_attribute(key, "is given twice", err);
    }
    return true;
}

static bool check_reserved_attributes(const PubsubMessage *message, struct error *err)
{
    const ProtobufCBinaryData *due = message_attribute(message, ATTRIBUTE_DELIVER_AT);
    micros time;
    if (due && !timestamp_parse((const char *)due->data, due->len, &time))
        return error_invalid(err, "attributes." ATTRIBUTE_DELIVER_AT
                                  " must be an RFC 3339 time, such as 2030-01-31T09:00:00Z");
    const ProtobufCBinaryData *key = message_attribute(message, ATTRIBUTE_IDEMPOTENCY_KEY);
    if (key && key->len == 0)
        return error_invalid(err, "attributes." ATTRIBUTE_IDEMPOTENCY_KEY " must not be empty");
    return true;
}

static bool check_message(const PubsubMessage *message, struct error *err)
{
    if (message->base.n_unknown_fields > 0)
        return error_invalid(err, "#%u is a field that Penstock does not know",
                             message->base.unknown_fields[0].tag);
    if (message->data.len == 0 && message->n_attributes == 0)
        return error_invalid(err, "data is empty: a message needs data or at least one attribute");
    if (!is_text(&message->ordering_key, MAX_ORDERING_KEY_SIZE))
        return error_invalid(err, "ordering_key must be at most %d bytes of UTF-8",
                             MAX_ORDERING_KEY_SIZE);
    if (message->n_attributes > MAX_ATTRIBUTES)
        return error_invalid(err, "attributes may have %d entries at most, not %zu", MAX_ATTRIBUTES,
                             message->n_attributes);
    for (size_t i = 0; i < message->n_attributes; i++)
        if (!check_attribute(message->attributes, i, err))
            return false;
    return check_reserved_attributes(message, err);
}

static size_t message_size(const PubsubMessage *message)
{
    size_t size = message->data.len + message->ordering_key.len;
    for (size_t i = 0; i < message->n_attributes; i++)
        size += message->attributes[i]->key.len + message->attributes[i]->value.len;
    return size;
}

bool validate_messages(PubsubMessage *const *messages, size_t count, struct error *err)
{
    if (count == 0 || count > MAX_PUBLISH_MESSAGES)
        return error_invalid(err, "messages must have 1 to %d entries, not %zu",
                             MAX_PUBLISH_MESSAGES, count);
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        if (!check_message(messages[i], err))
            return error_invalid(err, "messages[%zu].%s", i, err->message);
        total += message_size(messages[i]);
    }
    if (total > MAX_PUBLISH_BYTES)
        return error_invalid(err, "messages may hold %d bytes in all, not %zu", MAX_PUBLISH_BYTES,
                             total);
    return true;
}
