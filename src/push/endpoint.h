/* endpoint.h - a URL, its connections and its window. When a subscription gets a new URL, the old
 * endpoint lives on until its POSTs have ended, and the new one starts slowly. */
#pragma once

#include "model/policy.h"
#include "push/credentials/credentials.h"
#include "push/rate/window.h"
#include "push/transport/sender.h"
#include "queue/stored.pb-c.h"

struct endpoint {
    struct pusher *pusher;
    char *url;
    struct egress_class class;
    struct identity *identity; /* the channel holds it; or NULL */
    enum http_version version;
    struct channel *channel;
    struct window window;
    struct endpoint *next; /* the one that it replaced */
};

struct endpoint *endpoint_new(struct pusher *pusher, struct sender *sender, const Record *record,
                              const struct credentials *credentials, int cap);

/* Whether it is where the subscription, as it is now, pushes to, under the same egress rules,
 * with the same certificate and in the same version of HTTP. */
bool endpoint_serves(const struct endpoint *endpoint, const Record *record,
                     const struct credentials *credentials);

/* Cancels its POSTs, with no callback. */
void endpoint_free(struct endpoint *endpoint);

/* What an outcome says of the endpoint's health, whatever becomes of the message. */
enum window_outcome endpoint_health(const struct outcome *outcome, enum verdict verdict);

/* Why its window would hold a message back. */
Limit endpoint_limit(const struct endpoint *endpoint);
