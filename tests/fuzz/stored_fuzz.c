/* Any bytes from Redis are refused, or are a record that can be stored and read again. Once
 * sealed, it opens only unaltered and in its own slot. */
#include "base/check.h"
#include "model/wire.h"
#include "queue/resources.h"
#include "queue/seal.h"
#include "support/properties.h"

#define SLOT 7

static void check_sealing(const struct keyring *keyring, const ProtobufCMessage *message,
                          size_t place, struct arena *arena)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    struct error err;
    size_t size = seal_size(keyring, message);
    uint8_t *sealed = arena_alloc(arena, size);
    seal_pack(keyring, SLOT, message, sealed);
    CHECK(wire_equal(message, seal_unpack(keyring, SLOT, type, sealed, size, arena, &err)));
    CHECK(!seal_unpack(keyring, SLOT + 1, type, sealed, size, arena, &err));

    sealed[1 + place % (size - 1)] ^= 1; /* the first byte only says that it is sealed */
    CHECK(!seal_unpack(keyring, SLOT, type, sealed, size, arena, &err));
}

static void read_as(const ProtobufCMessageDescriptor *type, const struct keyring *keyring,
                    const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct error err;
    bool has_key = seal_check_key(keyring, data, size, &err);
    const ProtobufCMessage *message = seal_unpack(keyring, SLOT, type, data, size, &arena, &err);
    CHECK(has_key || !message);

    /* All that is stored has passed the stricter reading that a client's bytes get. */
    if (message && wire_unpack(type, data, size, &arena, &err)) {
        property_survives_wire(message, &arena);
        if (type == &batch__descriptor && size > 0)
            check_sealing(keyring, message, data[size - 1], &arena);
    }
    arena_clear(&arena);
}

static void read_as_resource(const uint8_t *data, size_t size)
{
    struct error err;
    struct resource *resource = resource_parse(data, size, &err);
    if (!resource)
        return;
    CHECK(!resource->record->subscription == !resource->filter);
    resource_free(resource);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const ProtobufCMessageDescriptor *const types[] = {
        &attempt__descriptor, &batch__descriptor,  &job_progress__descriptor,
        &record__descriptor,  &report__descriptor,
    };
    static struct keyring keyring;
    if (keyring.count == 0)
        keyring_add(&keyring, "one", (uint8_t[KEYRING_KEY_SIZE]){1});

    for (size_t i = 0; i < COUNT_OF(types); i++)
        read_as(types[i], &keyring, data, size);
    read_as_resource(data, size);
    return 0;
}
