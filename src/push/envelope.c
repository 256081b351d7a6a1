#include "push/envelope.h"

#include <string.h>

#include "base/text.h"
#include "queue/batching.h"

#define PUNCTUATION_SIZE 256

static void add_attributes(struct buffer *out, const PubsubMessage *content)
{
    for (size_t i = 0; i < content->n_attributes; i++) {
        const Attribute *attribute = content->attributes[i];
        buffer_add_text(out, i == 0 ? "\"attributes\":{" : ",");
        text_add_json(out, attribute->key.data, attribute->key.len);
        buffer_add_text(out, ":");
        text_add_json(out, attribute->value.data, attribute->value.len);
    }
    if (content->n_attributes > 0)
        buffer_add_text(out, "},");
}

/* Pub/Sub gives the ID and the time under two spellings each. */
static void add_message(struct buffer *out, const struct message *message)
{
    const PubsubMessage *content = message->content;
    add_attributes(out, content);
    if (content->data.len > 0) {
        buffer_add_text(out, "\"data\":\"");
        text_add_base64(out, content->data.data, content->data.len);
        buffer_add_text(out, "\",");
    }
    buffer_add_text(out, "\"messageId\":\"");
    text_add_decimal(out, message->id);
    buffer_add_text(out, "\",\"message_id\":\"");
    text_add_decimal(out, message->id);
    buffer_add_text(out, "\",");
    if (content->ordering_key.len > 0) {
        buffer_add_text(out, "\"orderingKey\":");
        text_add_json(out, content->ordering_key.data, content->ordering_key.len);
        buffer_add_text(out, ",");
    }
    buffer_add_text(out, "\"publishTime\":\"");
    text_add_time(out, (micros)message->id);
    buffer_add_text(out, "\",\"publish_time\":\"");
    text_add_time(out, (micros)message->id);
    buffer_add_text(out, "\"");
}

void envelope_write(const Subscription *subscription, const struct message *message,
                    struct buffer *out)
{
    buffer_reserve(out, batching_size(message->content) * 4 / 3 + strlen(subscription->name) +
                            PUNCTUATION_SIZE);
    buffer_add_text(out, "{");
    if (subscription->dead_letter_policy) {
        buffer_add_text(out, "\"deliveryAttempt\":");
        text_add_decimal(out, (uint64_t)message->failures + 1);
        buffer_add_text(out, ",");
    }
    buffer_add_text(out, "\"message\":{");
    add_message(out, message);
    buffer_add_text(out, "},\"subscription\":\"");
    buffer_add_text(out, subscription->name); /* a valid name needs no escapes */
    buffer_add_text(out, "\"}");
}
