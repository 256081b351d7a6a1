/* message.h - a published message's attributes, and those that Penstock reserves. */
#pragma once

#include "base/arena.h"
#include "model/resources.pb-c.h"

#define ATTRIBUTE_DELIVER_AT "penstock-deliver-at"
#define ATTRIBUTE_IDEMPOTENCY_KEY "penstock-idempotency-key"

/* An HTTP request kept as a message, whose data is the body. Any publisher can set these. */
#define ATTRIBUTE_HTTP_METHOD "penstock-http-method"
#define ATTRIBUTE_HTTP_PATH "penstock-http-path"      /* percent-encoded; empty or from a "/" */
#define ATTRIBUTE_HTTP_QUERY "penstock-http-query"    /* as it came, without the "?" */
#define ATTRIBUTE_HTTP_HEADER "penstock-http-header-" /* and the name, in lower case */

/* The value, inside `message` and not NUL-terminated, or NULL. */
const ProtobufCBinaryData *message_attribute(const PubsubMessage *message, const char *key);

/* Copies both. message->attributes must have room for one more. */
void message_add_attribute(PubsubMessage *message, const char *key, const char *value,
                           struct arena *arena);
