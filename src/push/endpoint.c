#include "push/endpoint.h"

#include <string.h>

#include "base/memory.h"
#include "model/url.h"

static struct egress_class class_of(const Record *record)
{
    const Subscription *subscription = record->subscription;
    return (struct egress_class){
        .guarded = record->source == RECORD__SOURCE__API,
        .confined = url_is_plaintext(subscription->push_config->push_endpoint) &&
                    !(subscription->delivery && subscription->delivery->allow_plaintext),
    };
}

static struct identity *identity_of(const Record *record, const struct credentials *credentials)
{
    const struct credential *credential =
        credentials_of_kind(credentials, record->subscription, CREDENTIAL_MUTUAL_TLS);
    return credential ? credential->identity : NULL;
}

struct endpoint *endpoint_new(struct pusher *pusher, struct sender *sender, const Record *record,
                              const struct credentials *credentials, int cap)
{
    const char *url = record->subscription->push_config->push_endpoint;
    struct endpoint *endpoint = NEW(struct endpoint);
    endpoint->pusher = pusher;
    endpoint->url = memory_text(url);
    endpoint->class = class_of(record);
    endpoint->identity = identity_of(record, credentials);
    endpoint->version = policy_http_version(record->subscription);
    endpoint->channel =
        channel_new(sender, url, endpoint->class, endpoint->identity, endpoint->version);
    window_init(&endpoint->window, cap);
    return endpoint;
}

bool endpoint_serves(const struct endpoint *endpoint, const Record *record,
                     const struct credentials *credentials)
{
    struct egress_class class = class_of(record);
    return class.guarded == endpoint->class.guarded && class.confined == endpoint->class.confined &&
           identity_equal(identity_of(record, credentials), endpoint->identity) &&
           policy_http_version(record->subscription) == endpoint->version &&
           strcmp(endpoint->url, record->subscription->push_config->push_endpoint) == 0;
}

void endpoint_free(struct endpoint *endpoint)
{
    channel_free(endpoint->channel);
    free(endpoint->url);
    free(endpoint);
}

/* A reply that on_status makes final is the endpoint doing its job, unless it tells of overload. */
static bool is_healthy(int status, enum verdict verdict)
{
    return verdict != VERDICT_RETRY && status < 500 && status != 429;
}

enum window_outcome endpoint_health(const struct outcome *outcome, enum verdict verdict)
{
    switch (outcome->kind) {
    case OUTCOME_REPLIED:
        return is_healthy(outcome->status, verdict) ? WINDOW_SUCCESS : WINDOW_FAILURE;
    case OUTCOME_TIMED_OUT:
        return WINDOW_TIMEOUT;
    case OUTCOME_RESET:
    case OUTCOME_MALFORMED:
        return WINDOW_FAILURE;
    case OUTCOME_NOT_SENT:
        return WINDOW_WITHDRAWN;
    default:
        return WINDOW_UNREACHABLE;
    }
}

Limit endpoint_limit(const struct endpoint *endpoint)
{
    static const Limit limits[] = {
        [WINDOW_SLOW_START] = LIMIT__SLOW_START,   [WINDOW_OVERLOADED] = LIMIT__ENDPOINT_OVERLOADED,
        [WINDOW_DOWN] = LIMIT__ENDPOINT_DOWN,      [WINDOW_CAP] = LIMIT__MAX_IN_FLIGHT,
        [WINDOW_RETRY_AFTER] = LIMIT__RETRY_AFTER,
    };
    return limits[window_limit(&endpoint->window)];
}
