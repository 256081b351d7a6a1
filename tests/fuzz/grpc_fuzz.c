/* A byte that chooses a type, one that sizes the pieces, then any stream: it gives the same
 * messages whole as in pieces, and each is refused or survives being written and read again. */
#include <string.h>

#include "api/grpc_format.h"
#include "base/check.h"
#include "model/wire.h"
#include "support/properties.h"

struct reading {
    const ProtobufCMessageDescriptor *type;
    struct grpc_framer framer;
    struct buffer frames; /* put together again from the messages */
    bool is_broken;
};

static void take_message(struct reading *reading, const struct grpc_message *frame)
{
    buffer_add(&reading->frames, reading->framer.prefix, GRPC_PREFIX_SIZE);
    buffer_add(&reading->frames, frame->data, frame->size);

    struct arena arena = {0};
    struct error err;
    ProtobufCMessage *message = wire_unpack(reading->type, frame->data, frame->size, &arena, &err);
    if (message) {
        property_survives_wire(message, &arena);
        property_validates_stably(message, &arena);
    }
    arena_clear(&arena);
}

static void feed(struct reading *reading, const char *data, size_t size)
{
    struct grpc_message frame;
    struct error err;
    enum grpc_framing step;
    while ((step = grpc_framer_next(&reading->framer, &data, &size, &frame, &err)) ==
           GRPC_FRAMING_MESSAGE)
        take_message(reading, &frame);
    reading->is_broken = step == GRPC_FRAMING_BROKEN;
    CHECK(reading->is_broken || size == 0);
}

/* Returns how many of the stream's bytes made whole messages. */
static size_t read_stream(uint8_t type, const char *stream, size_t size, size_t piece)
{
    struct reading reading = {.type = property_request_type(type)};
    for (size_t at = 0; at < size && !reading.is_broken; at += piece)
        feed(&reading, stream + at, MIN(piece, size - at));

    size_t framed = reading.frames.size;
    CHECK(framed <= size && memcmp(buffer_text(&reading.frames), stream, framed) == 0);
    CHECK(grpc_framer_is_between_messages(&reading.framer) == (framed == size));
    buffer_clear(&reading.frames);
    buffer_clear(&reading.framer.partial);
    return framed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    const char *stream = (const char *)data + 2;
    CHECK(read_stream(data[0], stream, size - 2, size) ==
          read_stream(data[0], stream, size - 2, data[1] + 1U));
    return 0;
}
