#include "model/validate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/fields.h"
#include "model/filter.h"
#include "model/names.h"
#include "model/policy.h"
#include "model/times.h"
#include "model/url.h"
#include "model/wire.h"

#define DEFAULT_RETENTION (7 * DAY)
#define DEFAULT_MINIMUM_BACKOFF (10 * SECOND)
#define DEFAULT_MAXIMUM_BACKOFF (10 * MINUTE)

enum {
    DEFAULT_PULL_DEADLINE_SECONDS = 10,
    DEFAULT_PUSH_DEADLINE_SECONDS = 60,
    DEFAULT_DELIVERY_ATTEMPTS = 5,
    MAX_DEADLINE_SECONDS = 600,
    MAX_DELIVERY_ATTEMPTS = 100,
    MAX_IN_FLIGHT_LIMIT = 10000,
    MAX_KEPT_ATTEMPTS = 100000,
    MAX_LABELS = 64,
    MAX_LABEL_SIZE = 63,
};

struct span_range {
    micros lowest, highest;
    const char *text;
};

static const struct span_range retention_range = {SECOND, 31 * DAY, "from 1s to 31d"};
static const struct span_range ttl_range = {SECOND, 36500 * DAY, "from 1s to 36500d"};
static const struct span_range backoff_range = {0, DAY, "from 0s to 24h"};
static const struct span_range idempotency_range = {0, 7 * DAY, "from 0s to 7d"};

/* Puts the field's path before the message of a check that has failed. */
static bool blame(const char *path, struct error *err)
{
    return error_invalid(err, "%s: %s", path, err->message);
}

static bool check_name(const char *path, const char *name, enum kind kind, struct error *err)
{
    if (!name[0])
        return error_invalid(err, "%s is required", path);
    return name_check(name, kind, err) || blame(path, err);
}

static bool check_span(const char *path, const Duration *span, const struct span_range *range,
                       struct error *err)
{
    micros length = duration_micros(span);
    if (span && (span->nanos < 0 || span->nanos > 999999999 || span->seconds < 0 ||
                 length < range->lowest || length > range->highest))
        return error_invalid(err, "%s must be %s", path, range->text);
    return true;
}

/* For a number whose 0 means that it is unset. */
static bool check_count(const char *path, int32_t count, int highest, struct error *err)
{
    return (count >= 0 && count <= highest) ||
           error_invalid(err, "%s must be from 1 to %d", path, highest);
}

static bool check_absent(const char *path, bool present, struct error *err)
{
    return !present || error_invalid(err, "%s is not supported by Penstock", path);
}

/* Refuses unknown fields and Unsupported ones, at any depth. An empty Unsupported asks for
 * nothing, so it is dropped. */
static bool check_known(ProtobufCMessage *message, struct error *err)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (message->n_unknown_fields > 0)
        return error_invalid(err, "#%u is a field of %s that Penstock does not know",
                             message->unknown_fields[0].tag, type->name);
    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        if (field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        bool repeated = field_is_repeated(field);
        void *value = FIELD_VALUE(message, field);
        ProtobufCMessage **inner = repeated ? *(ProtobufCMessage ***)value : value;
        size_t count = repeated ? FIELD_COUNT(message, field) : *inner != NULL;
        for (size_t j = 0; j < count; j++) {
            if (field->descriptor == &unsupported__descriptor) {
                if (!check_absent(field->name, repeated || inner[j]->n_unknown_fields > 0, err))
                    return false;
                inner[j] = NULL;
            } else if (!check_known(inner[j], err)) {
                return error_invalid(err, "%s.%s", field->name, err->message);
            }
        }
    }
    return true;
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp((*(Pair *const *)left)->key, (*(Pair *const *)right)->key);
}

static bool sort_map(const char *path, Pair **pairs, size_t count, struct error *err)
{
    if (count > 1)
        qsort(pairs, count, sizeof(Pair *), compare_keys);
    for (size_t i = 1; i < count; i++)
        if (compare_keys(&pairs[i - 1], &pairs[i]) == 0)
            return error_invalid(err, "%s.%.80s is given twice", path, pairs[i]->key);
    return true;
}

static bool is_label_text(const char *text)
{
    size_t size = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_-");
    return !text[size] && size <= MAX_LABEL_SIZE;
}

bool validate_labels(Pair **labels, size_t count, struct error *err)
{
    if (count > MAX_LABELS)
        return error_invalid(err, "labels may have %d entries at most", MAX_LABELS);
    for (size_t i = 0; i < count; i++)
        if (!labels[i]->key[0] || !is_label_text(labels[i]->key) ||
            !is_label_text(labels[i]->value))
            return error_invalid(err,
                                 "labels.%.80s must have a key of 1 to %d, and a value of 0 to %d, "
                                 "lowercase letters, digits, _ or -",
                                 labels[i]->key, MAX_LABEL_SIZE, MAX_LABEL_SIZE);
    return sort_map("labels", labels, count, err);
}

static bool check_topic_delivery(const TopicDelivery *delivery, struct error *err)
{
    if (!delivery)
        return true;
    if (delivery->max_backlog_bytes < 0)
        return error_invalid(err, "delivery.max_backlog_bytes must not be negative");
    return check_span("delivery.idempotency_window", delivery->idempotency_window,
                      &idempotency_range, err);
}

bool validate_topic(Topic *topic, struct error *err)
{
    topic->satisfies_pzs = false;
    topic->state = RESOURCE_STATE__STATE_UNSPECIFIED;
    return check_name("name", topic->name, KIND_TOPIC, err) && check_known(&topic->base, err) &&
           check_absent("kms_key_name", topic->kms_key_name[0], err) &&
           check_absent("tags", topic->n_tags > 0, err) &&
           validate_labels(topic->labels, topic->n_labels, err) &&
           check_span("message_retention_duration", topic->message_retention_duration,
                      &retention_range, err) &&
           check_topic_delivery(topic->delivery, err);
}

static bool check_push_attributes(const PushConfig *push, struct error *err)
{
    for (size_t i = 0; i < push->n_attributes; i++) {
        const Pair *pair = push->attributes[i];
        /* These two versions share an envelope. */
        if (i > 0 || strcmp(pair->key, "x-goog-version") != 0 ||
            (strcmp(pair->value, "v1") != 0 && strcmp(pair->value, "v1beta2") != 0))
            return error_invalid(err, "push_config.attributes may hold only x-goog-version, "
                                      "as v1 or v1beta2");
    }
    return true;
}

static _Atomic bool allows_private_plaintext;

void validate_allow_private_plaintext(bool allow)
{
    allows_private_plaintext = allow;
}

static bool complete_push(Subscription *subscription, struct arena *arena, struct error *err)
{
    if (!subscription->push_config)
        subscription->push_config = wire_new(&push_config__descriptor, arena);
    const PushConfig *push = subscription->push_config;
    bool pushes = push->push_endpoint[0];
    bool plaintext = (subscription->delivery && subscription->delivery->allow_plaintext) ||
                     (allows_private_plaintext && url_may_be_private(push->push_endpoint));
    if (pushes && !url_check_endpoint(push->push_endpoint, plaintext, err))
        return blame("push_config.push_endpoint", err);
    if (subscription->ack_deadline_seconds == 0)
        subscription->ack_deadline_seconds =
            pushes ? DEFAULT_PUSH_DEADLINE_SECONDS : DEFAULT_PULL_DEADLINE_SECONDS;
    return check_push_attributes(push, err) &&
           check_count("ack_deadline_seconds", subscription->ack_deadline_seconds,
                       MAX_DEADLINE_SECONDS, err);
}

static bool complete_retention(Subscription *subscription, struct arena *arena, struct error *err)
{
    const ExpirationPolicy *expiration = subscription->expiration_policy;
    const Duration *ttl = expiration ? expiration->ttl : NULL;
    Duration **retention = &subscription->message_retention_duration;
    if (!check_span("expiration_policy.ttl", ttl, &ttl_range, err) ||
        !check_span("message_retention_duration", *retention, &retention_range, err))
        return false;
    micros lifetime = ttl ? duration_micros(ttl) : NEVER;
    if (!*retention)
        *retention = duration_new(MIN(DEFAULT_RETENTION, lifetime), arena);
    if (lifetime < duration_micros(*retention))
        return error_invalid(err,
                             "expiration_policy.ttl must be at least message_retention_duration");
    return true;
}

/* A default gives way to the bound that was set, so one bound alone is always valid. */
static bool complete_retry(RetryPolicy *policy, struct arena *arena, struct error *err)
{
    if (!policy)
        return true;
    if (!check_span("retry_policy.minimum_backoff", policy->minimum_backoff, &backoff_range, err) ||
        !check_span("retry_policy.maximum_backoff", policy->maximum_backoff, &backoff_range, err))
        return false;
    micros minimum = duration_micros(policy->minimum_backoff);
    if (!policy->maximum_backoff)
        policy->maximum_backoff = duration_new(MAX(DEFAULT_MAXIMUM_BACKOFF, minimum), arena);
    micros maximum = duration_micros(policy->maximum_backoff);
    if (!policy->minimum_backoff)
        policy->minimum_backoff = duration_new(MIN(DEFAULT_MINIMUM_BACKOFF, maximum), arena);
    return minimum <= maximum ||
           error_invalid(err, "retry_policy.minimum_backoff must not exceed maximum_backoff");
}

static bool complete_dead_letter(Subscription *subscription, struct error *err)
{
    DeadLetterPolicy *policy = subscription->dead_letter_policy;
    if (policy && !policy->dead_letter_topic[0] && policy->max_delivery_attempts == 0)
        subscription->dead_letter_policy = policy = NULL; /* how some clients clear it */
    if (!policy)
        return true;
    const char *path = "dead_letter_policy.dead_letter_topic";
    if (!check_name(path, policy->dead_letter_topic, KIND_TOPIC, err))
        return false;
    if (strcmp(policy->dead_letter_topic, subscription->topic) == 0)
        return error_invalid(err, "%s must differ from the subscription's topic", path);
    if (policy->max_delivery_attempts == 0)
        policy->max_delivery_attempts = DEFAULT_DELIVERY_ATTEMPTS;
    return check_count("dead_letter_policy.max_delivery_attempts", policy->max_delivery_attempts,
                       MAX_DELIVERY_ATTEMPTS, err);
}

static bool is_status_key(const char *key)
{
    if (strlen(key) != 3)
        return strcmp(key, "timeout") == 0;
    return key[0] >= '2' && key[0] <= '5' &&
           (strspn(key, "0123456789") == 3 || strcmp(key + 1, "xx") == 0);
}

static bool check_status_rule(const Pair *rule, bool can_dead_letter, struct error *err)
{
    enum verdict verdict;
    if (!is_status_key(rule->key))
        return error_invalid(
            err,
            "delivery.on_status.%.80s is not a status from 200 to 599, a class such as "
            "4xx, or timeout",
            rule->key);
    if (!verdict_parse(rule->value, &verdict))
        return error_invalid(err, "delivery.on_status.%s must be ack, retry or dead_letter",
                             rule->key);
    if (verdict == VERDICT_DEAD_LETTER && !can_dead_letter)
        return error_invalid(err, "delivery.on_status.%s needs a dead_letter_policy", rule->key);
    return true;
}

static bool check_delivery(const Subscription *subscription, struct error *err)
{
    const Delivery *delivery = subscription->delivery;
    if (!delivery)
        return true;
    if (!isfinite(delivery->max_per_second) || delivery->max_per_second < 0)
        return error_invalid(err,
                             "delivery.max_per_second must be a positive number, or 0 for no cap");
    if (delivery->http_version[0] && policy_http_version(subscription) == HTTP_NEGOTIATED)
        return error_invalid(
            err, "delivery.http_version must be \"1.1\" or \"2\", or absent to negotiate");
    for (size_t i = 0; i < delivery->n_on_status; i++)
        if (!check_status_rule(delivery->on_status[i], subscription->dead_letter_policy, err))
            return false;
    return sort_map("delivery.on_status", delivery->on_status, delivery->n_on_status, err) &&
           sort_map("delivery.headers", delivery->headers, delivery->n_headers, err) &&
           check_count("delivery.max_in_flight", delivery->max_in_flight, MAX_IN_FLIGHT_LIMIT,
                       err) &&
           check_count("delivery.keep_attempts", delivery->keep_attempts, MAX_KEPT_ATTEMPTS, err);
}

static bool check_filter(const char *text, struct error *err)
{
    struct arena scratch = {0};
    bool valid = !text[0] || filter_parse(text, &scratch, err) || blame("filter", err);
    arena_clear(&scratch);
    return valid;
}

static bool check_supported(Subscription *subscription, struct error *err)
{
    return check_known(&subscription->base, err) &&
           check_absent("enable_exactly_once_delivery", subscription->enable_exactly_once_delivery,
                        err) &&
           check_absent("tags", subscription->n_tags > 0, err);
}

bool validate_subscription_update(Subscription *subscription, struct arena *arena,
                                  struct error *err)
{
    subscription->topic_message_retention_duration = NULL;
    subscription->state = RESOURCE_STATE__STATE_UNSPECIFIED;
    bool orphan = strcmp(subscription->topic, NAME_DELETED_TOPIC) == 0;
    return check_name("name", subscription->name, KIND_SUBSCRIPTION, err) &&
           (orphan || check_name("topic", subscription->topic, KIND_TOPIC, err)) &&
           check_supported(subscription, err) &&
           validate_labels(subscription->labels, subscription->n_labels, err) &&
           check_filter(subscription->filter, err) && complete_push(subscription, arena, err) &&
           complete_retention(subscription, arena, err) &&
           complete_retry(subscription->retry_policy, arena, err) &&
           complete_dead_letter(subscription, err) && validate_request(subscription, err) &&
           check_delivery(subscription, err);
}

bool validate_subscription(Subscription *subscription, struct arena *arena, struct error *err)
{
    if (subscription->detached)
        return error_invalid(err, "detached cannot be set on a new subscription");
    return validate_subscription_update(subscription, arena, err) &&
           check_name("topic", subscription->topic, KIND_TOPIC, err);
}
