#include "queue/batching.h"

#include <string.h>

#include "model/message.h"
#include "model/times.h"
#include "queue/keys.h"
#include "queue/packing.h"
#include "queue/seal.h"

/* Two ordering keys that collide only wait for each other. Two idempotency keys must not. */
#define ORDERING_DIGEST_SIZE 8
#define IDEMPOTENCY_DIGEST_SIZE 16

size_t batching_size(const PubsubMessage *message)
{
    size_t size = message->data.len + message->ordering_key.len + 8;
    for (size_t i = 0; i < message->n_attributes; i++)
        size += message->attributes[i]->key.len + message->attributes[i]->value.len + 8;
    return size;
}

Batch batching_cut(PubsubMessage **messages, Origin **origins, size_t count)
{
    size_t taken = 1, bytes = batching_size(messages[0]);
    for (; taken < MIN(count, BATCH_MESSAGES); taken++) {
        bytes += batching_size(messages[taken]);
        if (bytes > BATCH_BYTES)
            break;
    }
    Batch batch = BATCH__INIT;
    batch.messages = messages;
    batch.n_messages = taken;
    batch.origins = origins;
    batch.n_origins = origins ? taken : 0;
    return batch;
}

uint32_t batching_match(const Batch *batch, uint32_t candidates, const struct filter *filter)
{
    if (filter_is_empty(filter))
        return candidates;
    uint32_t mask = 0;
    for (; candidates; candidates &= candidates - 1) {
        size_t index = (size_t)__builtin_ctz(candidates);
        if (index >= batch->n_messages)
            break;
        mask |= (uint32_t)filter_matches(filter, batch->messages[index]) << index;
    }
    return mask;
}

micros batching_delivery_time(const PubsubMessage *message)
{
    const ProtobufCBinaryData *text = message_attribute(message, ATTRIBUTE_DELIVER_AT);
    micros time;
    return text && timestamp_parse((const char *)text->data, text->len, &time) ? MAX(time, 0) : 0;
}

static const ProtobufCBinaryData *ordering_key(const PubsubMessage *message)
{
    return message->ordering_key.len > 0 ? &message->ordering_key : NULL;
}

static const ProtobufCBinaryData *idempotency_key(const PubsubMessage *message)
{
    return message_attribute(message, ATTRIBUTE_IDEMPOTENCY_KEY);
}

/* Each message's digests, zeros where it has no key; or nothing, if none has. */
static void pack_digests(struct buffer *out, const Batch *batch, const struct keyring *keyring,
                         size_t digest_size,
                         const ProtobufCBinaryData *(*key_of)(const PubsubMessage *))
{
    uint8_t digests[BATCH_MESSAGES * KEYRING_MOST_KEYS * IDEMPOTENCY_DIGEST_SIZE];
    size_t size = 0;
    bool any = false;
    for (size_t i = 0; i < batch->n_messages; i++) {
        const ProtobufCBinaryData *key = key_of(batch->messages[i]);
        for (size_t j = 0; j < seal_digest_count(keyring); j++, size += digest_size) {
            uint8_t digest[SEAL_DIGEST_SIZE] = {0};
            if (key)
                seal_digest(keyring, j, key->data, key->len, digest);
            memcpy(digests + size, digest, digest_size);
        }
        any |= key != NULL;
    }
    pack_block(out, digests, any ? size : 0);
}

static void pack_delays(struct buffer *out, const Batch *batch)
{
    micros times[BATCH_MESSAGES];
    bool any = false;
    for (size_t i = 0; i < batch->n_messages; i++) {
        times[i] = batching_delivery_time(batch->messages[i]);
        any |= times[i] > 0;
    }
    struct buffer delays = {0};
    for (size_t i = 0; any && i < batch->n_messages; i++)
        pack_number(&delays, times[i]);
    pack_block(out, delays.data, delays.size);
    buffer_clear(&delays);
}

void batching_describe(const Batch *batch, size_t stored_size, uint64_t only_for,
                       const struct keyring *keyring, struct buffer *out)
{
    pack_byte(out, (unsigned)batch->n_messages);
    pack_word(out, (uint32_t)stored_size);
    pack_text(out, only_for ? id_text(only_for).text : "");
    pack_digests(out, batch, keyring, ORDERING_DIGEST_SIZE, ordering_key);
    if (batch->n_origins > 0) {
        pack_block(out, NULL, 0);
        pack_block(out, NULL, 0);
    } else {
        pack_delays(out, batch);
        pack_digests(out, batch, keyring, IDEMPOTENCY_DIGEST_SIZE, idempotency_key);
    }
}
