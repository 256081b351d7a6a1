#include "push/format.h"

#include <string.h>

#include "base/text.h"
#include "model/header.h"
#include "model/message.h"
#include "model/policy.h"
#include "model/target.h"
#include "push/envelope.h"

#define TRACEPARENT_SHAPE "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx"

static void set_if_valid(struct request *out, const char *name, const ProtobufCBinaryData *value)
{
    if (value && header_is_value((const char *)value->data, value->len))
        request_set_header(out, name, (const char *)value->data, value->len);
}

static void set_id_and_time(struct request *out, const char *id_name, const char *time_name,
                            const struct message *message)
{
    struct buffer text = {0};
    text_add_decimal(&text, message->id);
    request_set_header(out, id_name, text.data, text.size);
    text.size = 0;
    text_add_time(&text, (micros)message->id);
    request_set_header(out, time_name, text.data, text.size);
    buffer_clear(&text);
}

/* Makes a header of each attribute whose key starts with `prefix`. */
static void copy_attributes(struct request *out, const PubsubMessage *content, const char *prefix,
                            bool may_authorize)
{
    struct buffer copy = {0};
    size_t skipped = strlen(prefix);
    for (size_t i = 0; i < content->n_attributes; i++) {
        const Attribute *attribute = content->attributes[i];
        if (attribute->key.len <= skipped || memcmp(attribute->key.data, prefix, skipped) != 0)
            continue;
        const char *name = (const char *)attribute->key.data + skipped;
        size_t size = attribute->key.len - skipped;
        if (!header_is_name(name, size) || header_is_reserved(name, size) ||
            (!may_authorize && header_names_match(name, size, "Authorization")))
            continue;
        copy.size = 0;
        buffer_add(&copy, name, size);
        /* A look-alike would displace the default Content-Type, so it takes the real name. */
        bool is_type = header_names_match(name, size, "Content-Type");
        set_if_valid(out, is_type ? "Content-Type" : buffer_text(&copy), &attribute->value);
    }
    buffer_clear(&copy);
}

static void write_raw(struct request *out, const PubsubMessage *content)
{
    buffer_add(&out->body, content->data.data, content->data.len);
    request_omit_header(out, "Content-Type");
}

static void write_metadata(struct request *out, const Subscription *subscription,
                           const struct message *message)
{
    const PubsubMessage *content = message->content;
    copy_attributes(out, content, "", false);
    request_set_text(out, "x-goog-pubsub-subscription-name", subscription->name);
    set_id_and_time(out, "x-goog-pubsub-message-id", "x-goog-pubsub-publish-time", message);
    if (content->ordering_key.len > 0)
        set_if_valid(out, "x-goog-pubsub-ordering-key", &content->ordering_key);
}

static void write_event(struct request *out, const Subscription *subscription,
                        const struct message *message)
{
    struct buffer source = {0};
    buffer_add_text(&source, "//pubsub.googleapis.com/");
    buffer_add_text(&source, subscription->topic);
    request_set_text(out, "ce-specversion", "1.0");
    request_set_text(out, "ce-type", "google.cloud.pubsub.topic.v1.messagePublished");
    request_set_header(out, "ce-source", source.data, source.size);
    set_id_and_time(out, "ce-id", "ce-time", message);
    buffer_clear(&source);
}

static const char *attribute_or(const PubsubMessage *content, const char *key, const char *absent,
                                size_t *size)
{
    const ProtobufCBinaryData *value = message_attribute(content, key);
    *size = value ? value->len : strlen(absent);
    return value && value->len > 0 ? (const char *)value->data : absent;
}

static const char *write_replay(struct request *out, const Subscription *subscription,
                                const PubsubMessage *content)
{
    size_t method_size, path_size, query_size;
    const char *method = attribute_or(content, ATTRIBUTE_HTTP_METHOD, "POST", &method_size);
    const char *path = attribute_or(content, ATTRIBUTE_HTTP_PATH, "", &path_size);
    const char *query = attribute_or(content, ATTRIBUTE_HTTP_QUERY, "", &query_size);
    out->method = target_method(method, method_size);
    if (!out->method && !subscription->delivery->method[0])
        return "the method is not " TARGET_METHODS;
    const char *refusal = target_join(subscription->push_config->push_endpoint, path, path_size,
                                      query, query_size, &out->target);
    if (refusal)
        return refusal;
    write_raw(out, content);
    copy_attributes(out, content, ATTRIBUTE_HTTP_HEADER, true);
    return NULL;
}

static bool is_traceparent(const ProtobufCBinaryData *value)
{
    if (!value || value->len != strlen(TRACEPARENT_SHAPE))
        return false;
    for (size_t i = 0; i < value->len; i++) {
        const char *allowed = TRACEPARENT_SHAPE[i] == 'x' ? "0123456789abcdef" : "-";
        if (!value->data[i] || !strchr(allowed, value->data[i]))
            return false;
    }
    return true;
}

static void write_trace_context(struct request *out, const PubsubMessage *content)
{
    /* Google's libraries write the first pair, and OpenTelemetry's propagators the second. */
    static const char *const keys[][2] = {{"googclient_traceparent", "googclient_tracestate"},
                                          {"traceparent", "tracestate"}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const ProtobufCBinaryData *parent = message_attribute(content, keys[i][0]);
        if (is_traceparent(parent)) {
            set_if_valid(out, "traceparent", parent);
            set_if_valid(out, "tracestate", message_attribute(content, keys[i][1]));
            return;
        }
    }
}

static void write_settings(struct request *out, const Delivery *delivery)
{
    /* Many frameworks would obey these, and so let a message choose the method after all. */
    static const char *const overrides[] = {"X-HTTP-Method-Override", "X-HTTP-Method",
                                            "X-Method-Override"};
    if (delivery->method[0]) {
        out->method = target_method(delivery->method, strlen(delivery->method));
        for (size_t i = 0; i < COUNT_OF(overrides); i++)
            request_omit_header(out, overrides[i]);
    }
    if (delivery->content_type[0])
        request_set_text(out, "Content-Type", delivery->content_type);
    for (size_t i = 0; i < delivery->n_headers; i++)
        request_set_text(out, delivery->headers[i]->key, delivery->headers[i]->value);
}

const char *format_request(const Subscription *subscription, const struct message *message,
                           struct request *out)
{
    const char *refusal = NULL;
    switch (policy_format(subscription)) {
    case FORMAT_WRAPPED:
        envelope_write(subscription, message, &out->body);
        break;
    case FORMAT_CLOUDEVENTS:
        envelope_write(subscription, message, &out->body);
        write_event(out, subscription, message);
        break;
    case FORMAT_UNWRAPPED:
        write_raw(out, message->content);
        if (subscription->push_config->no_wrapper->write_metadata)
            write_metadata(out, subscription, message);
        break;
    case FORMAT_PASSTHROUGH:
        refusal = write_replay(out, subscription, message->content);
        break;
    }
    write_trace_context(out, message->content);
    if (subscription->delivery)
        write_settings(out, subscription->delivery);
    return refusal;
}
