/* grpc_format.h - gRPC's own syntax: message frames, timeouts and status text. No I/O. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"

#define GRPC_PREFIX_SIZE 5

/* Cuts a stream of bytes into messages. A zeroed struct is at the start of a stream. */
struct grpc_framer {
    uint8_t prefix[GRPC_PREFIX_SIZE];
    size_t prefix_size;
    struct buffer partial; /* a message that came in pieces; the owner clears it at the end */
};

struct grpc_message {
    const char *data;
    size_t size;
    bool compressed;
};

enum grpc_framing {
    GRPC_FRAMING_MESSAGE,
    GRPC_FRAMING_HUNGRY, /* all of the input is taken */
    GRPC_FRAMING_BROKEN,
};

/* Takes input from *data and *size, and moves them on. Call it until it is hungry.
 * The message is valid until the next call, and may point into the input. */
enum grpc_framing grpc_framer_next(struct grpc_framer *framer, const char **data, size_t *size,
                                   struct grpc_message *message, struct error *err);

bool grpc_framer_is_between_messages(const struct grpc_framer *framer);

/* Adds a protobuf-c message with its prefix. */
void grpc_format_message(struct buffer *out, const void *message);

/* Reads a grpc-timeout header, rounding up. */
bool grpc_parse_timeout(const char *text, micros *timeout, struct error *err);

/* Add the values of grpc-message and grpc-status-details-bin. */
void grpc_format_status_text(struct buffer *out, const struct error *err);
void grpc_format_status_details(struct buffer *out, const struct error *err);
