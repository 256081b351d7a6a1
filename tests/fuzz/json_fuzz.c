/* A byte that chooses a type, then any text: it is refused with a reason, or is a message that
 * survives being written and read again. */
#include "base/check.h"
#include "model/json.h"
#include "model/wire.h"
#include "support/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    struct arena arena = {0};
    struct error err = {0};
    ProtobufCMessage *message = wire_new(property_request_type(data[0]), &arena);
    if (json_decode(message, (const char *)data + 1, size - 1, &arena, &err)) {
        property_survives_wire(message, &arena);
        property_survives_json(message, &arena);
        property_validates_stably(message, &arena);
    } else {
        CHECK(err.status != STATUS_OK && err.message[0]);
    }
    arena_clear(&arena);
    return 0;
}
