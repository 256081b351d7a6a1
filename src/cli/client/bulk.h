/* bulk.h - publishes JSON Lines, a batch at a time.
 *
 * A batch goes only once the one before it is confirmed. That keeps the order, and makes any
 * failure one cut through the input: all before it is published, and nothing after it. */
#pragma once

#include "cli/client/input.h"
#include "cli/client/session.h"
#include "model/resources.pb-c.h"

/* Each message gets the attributes and the ordering key of `common`, unless it has its own. */
bool bulk_publish(struct session *session, struct input *input, const PubsubMessage *common);
