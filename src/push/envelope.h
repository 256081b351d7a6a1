/* envelope.h - the body of a POST: Pub/Sub's JSON envelope. */
#pragma once

#include "base/buffer.h"
#include "queue/fetch.h"

void envelope_write(const Subscription *subscription, const struct message *message,
                    struct buffer *out);
