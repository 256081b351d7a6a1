/* policy.h - what a subscription sends, and what it makes of an endpoint's answer. */
#pragma once

#include <stdbool.h>

#include "model/resources.pb-c.h"

enum format {
    FORMAT_WRAPPED,
    FORMAT_UNWRAPPED,
    FORMAT_CLOUDEVENTS,
    FORMAT_PASSTHROUGH,
};

/* An unknown delivery.format counts as none. */
enum format policy_format(const Subscription *subscription);

enum http_version {
    HTTP_NEGOTIATED,
    HTTP_1_1,
    HTTP_2,
};

/* An unknown delivery.http_version counts as none. */
enum http_version policy_http_version(const Subscription *subscription);

enum verdict {
    VERDICT_ACK,
    VERDICT_RETRY,
    VERDICT_DEAD_LETTER,
};

/* "ack", "retry" or "dead_letter". */
const char *verdict_name(enum verdict verdict);
bool verdict_parse(const char *name, enum verdict *out);

/* `http_status` is 0 if no reply came. In delivery.on_status a code beats its class; without a
 * rule, 2xx acks and all else retries. With `timed_out` the status does not count. */
enum verdict policy_verdict(const Subscription *subscription, int http_status, bool timed_out);
