/* message.h - a published message's attributes, and those that Penstock reserves. */
#pragma once

#include "model/resources.pb-c.h"

#define ATTRIBUTE_DELIVER_AT "penstock-deliver-at"
#define ATTRIBUTE_IDEMPOTENCY_KEY "penstock-idempotency-key"

/* The value, inside `message` and not NUL-terminated, or NULL. */
const ProtobufCBinaryData *message_attribute(const PubsubMessage *message, const char *key);
