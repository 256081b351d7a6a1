#include "model/policy.h"

#include <stdio.h>
#include <string.h>

#include "base/macros.h"

enum format policy_format(const Subscription *subscription)
{
    const char *name = subscription->delivery ? subscription->delivery->format : "";
    if (strcmp(name, "cloudevents") == 0)
        return FORMAT_CLOUDEVENTS;
    if (strcmp(name, "passthrough") == 0)
        return FORMAT_PASSTHROUGH;
    return subscription->push_config->no_wrapper ? FORMAT_UNWRAPPED : FORMAT_WRAPPED;
}

enum http_version policy_http_version(const Subscription *subscription)
{
    const char *name = subscription->delivery ? subscription->delivery->http_version : "";
    if (strcmp(name, "1.1") == 0)
        return HTTP_1_1;
    return strcmp(name, "2") == 0 ? HTTP_2 : HTTP_NEGOTIATED;
}

static const char *const names[] = {
    [VERDICT_ACK] = "ack",
    [VERDICT_RETRY] = "retry",
    [VERDICT_DEAD_LETTER] = "dead_letter",
};

const char *verdict_name(enum verdict verdict)
{
    return names[verdict];
}

bool verdict_parse(const char *name, enum verdict *out)
{
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            *out = (enum verdict)i;
            return true;
        }
    }
    return false;
}

static bool apply_rule(const Delivery *delivery, const char *key, enum verdict *verdict)
{
    for (size_t i = 0; i < delivery->n_on_status; i++)
        if (strcmp(delivery->on_status[i]->key, key) == 0)
            return verdict_parse(delivery->on_status[i]->value, verdict);
    return false;
}

enum verdict policy_verdict(const Subscription *subscription, int http_status, bool timed_out)
{
    enum verdict verdict = !timed_out && http_status / 100 == 2 ? VERDICT_ACK : VERDICT_RETRY;
    const Delivery *delivery = subscription->delivery;
    if (!delivery || delivery->n_on_status == 0)
        return verdict;

    char key[16] = "timeout";
    if (!timed_out)
        (void)snprintf(key, sizeof key, "%d", http_status);
    if (!apply_rule(delivery, key, &verdict) && strlen(key) == 3) {
        key[1] = key[2] = 'x';
        apply_rule(delivery, key, &verdict);
    }
    return verdict;
}
