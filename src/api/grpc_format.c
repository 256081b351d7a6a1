#include "api/grpc_format.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "api/payload.h"
#include "api/status.pb-c.h"
#include "base/text.h"
#include "model/wire.h"

#define MAX_TIMEOUT_DIGITS 8

/* A prefix alone earns this much memory. Beyond it, the buffer grows as bytes arrive. */
#define MAX_RESERVATION (128 * KIB)

static const char *take(const char **data, size_t *size, size_t count)
{
    const char *start = *data;
    *data += count;
    *size -= count;
    return start;
}

static bool read_prefix(const uint8_t *prefix, struct grpc_message *message, struct error *err)
{
    uint32_t size;
    memcpy(&size, prefix + 1, sizeof size);
    *message = (struct grpc_message){.size = ntohl(size), .compressed = prefix[0] == 1};
    if (prefix[0] > 1)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "A gRPC message starts with 0 or 1, not with %d.", prefix[0]);
    return payload_check_size(message->size, err);
}

enum grpc_framing grpc_framer_next(struct grpc_framer *framer, const char **data, size_t *size,
                                   struct grpc_message *message, struct error *err)
{
    struct buffer *partial = &framer->partial;
    if (grpc_framer_is_between_messages(framer))
        buffer_clear(partial);
    while (*size > 0 && framer->prefix_size < GRPC_PREFIX_SIZE)
        framer->prefix[framer->prefix_size++] = (uint8_t)*take(data, size, 1);
    if (framer->prefix_size < GRPC_PREFIX_SIZE)
        return GRPC_FRAMING_HUNGRY;
    if (!read_prefix(framer->prefix, message, err))
        return GRPC_FRAMING_BROKEN;

    if (!partial->data && *size >= message->size) {
        message->data = take(data, size, message->size);
    } else {
        if (!partial->data)
            buffer_reserve(partial, MIN(message->size, MAX_RESERVATION));
        size_t count = MIN(*size, message->size - partial->size);
        buffer_add(partial, take(data, size, count), count);
        if (partial->size < message->size)
            return GRPC_FRAMING_HUNGRY;
        message->data = partial->data;
    }
    framer->prefix_size = 0;
    return GRPC_FRAMING_MESSAGE;
}

bool grpc_framer_is_between_messages(const struct grpc_framer *framer)
{
    return framer->prefix_size == 0;
}

void grpc_format_message(struct buffer *out, const void *message)
{
    size_t start = out->size;
    buffer_add(out, (char[GRPC_PREFIX_SIZE]){0}, GRPC_PREFIX_SIZE);
    wire_pack(message, out);
    uint32_t size = htonl((uint32_t)(out->size - start - GRPC_PREFIX_SIZE));
    memcpy(out->data + start + 1, &size, sizeof size);
}

bool grpc_parse_timeout(const char *text, micros *timeout, struct error *err)
{
    static const char units[] = "HMSmun";
    static const micros scales[] = {HOUR, MINUTE, SECOND, MILLISECOND, 1, 1};

    size_t digits = strspn(text, "0123456789");
    const char *unit = strchrnul(units, text[digits]);
    if (digits == 0 || digits > MAX_TIMEOUT_DIGITS || !*unit || text[digits + 1])
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "grpc-timeout must be up to 8 digits and a unit, not \"%.40s\".", text);
    micros count = strtol(text, NULL, 10);
    *timeout = *unit == 'n' ? howmany(count, 1000) : count * scales[unit - units];
    return true;
}

void grpc_format_status_text(struct buffer *out, const struct error *err)
{
    size_t size = utf8_valid_prefix(err->message, strlen(err->message));
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)err->message[i];
        /* HTTP/2 forbids a space at either end of a value. */
        bool bare = byte == ' ' ? i > 0 && i + 1 < size : byte > ' ' && byte <= '~' && byte != '%';
        if (bare)
            buffer_add(out, &byte, 1);
        else
            buffer_printf(out, "%%%02X", byte);
    }
}

void grpc_format_status_details(struct buffer *out, const struct error *err)
{
    struct error valid = *err;
    valid.message[utf8_valid_prefix(valid.message, strlen(valid.message))] = '\0';
    RpcStatus status = RPC_STATUS__INIT;
    status.code = (int32_t)valid.status;
    status.message = valid.message;

    struct buffer packed = {0};
    wire_pack(&status, &packed);
    text_add_base64(out, packed.data, packed.size);
    buffer_clear(&packed);
}
