/* batching.h - cutting messages into the batches that Redis stores, and describing each to
 * publish.lua. No I/O. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "model/filter.h"
#include "queue/keyring.h"
#include "queue/stored.pb-c.h"

/* A batch's messages are the bits of a mask. */
#define BATCH_MESSAGES 32
#define BATCH_ALL UINT32_MAX
#define BATCH_BYTES (64 * KIB)

/* The batch that starts at messages[0], which it borrows. Only a message that is alone in it
 * takes it past BATCH_BYTES. `origins` may be NULL. */
Batch batching_cut(PubsubMessage **messages, Origin **origins, size_t count);

/* Which of the `candidates` pass. */
uint32_t batching_match(const Batch *batch, uint32_t candidates, const struct filter *filter);

/* `only_for` is the one subscription that it is for, or 0. Delays and idempotency keys apply only
 * to messages that have no origin. */
void batching_describe(const Batch *batch, size_t stored_size, uint64_t only_for,
                       const struct keyring *keyring, struct buffer *out);

/* When the message asks to be delivered, or 0. */
micros batching_delivery_time(const PubsubMessage *message);

/* About what the message adds to a batch. */
size_t batching_size(const PubsubMessage *message);
