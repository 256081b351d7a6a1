#include "model/wire.h"

#include <string.h>

#include "base/check.h"
#include "base/text.h"

/* What a message may take beyond its own size. The costliest legal one, a publish with 100,000
 * attributes, needs about 16 MiB. */
#define MAX_OVERHEAD (24 * MIB)

struct budget {
    struct arena *arena;
    size_t limit; /* on arena->allocated */
    bool exceeded;
};

static void *allocate(void *arg, size_t size)
{
    struct budget *budget = arg;
    if (budget->arena->allocated + size > budget->limit) {
        budget->exceeded = true;
        return NULL;
    }
    return arena_alloc(budget->arena, size);
}

static void leave_to_arena(UNUSED void *arg, UNUSED void *block)
{
}

static void *unpack(const ProtobufCMessageDescriptor *type, const void *data, size_t size,
                    struct budget *budget)
{
    ProtobufCAllocator allocator = {allocate, leave_to_arena, budget};
    return protobuf_c_message_unpack(type, &allocator, size, data);
}

static uint64_t take_varint(const uint8_t **at, const uint8_t *end)
{
    uint64_t value = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/* Moves to the start of a field's contents, and returns their size. */
static size_t take_size(unsigned wire_type, const uint8_t **at, const uint8_t *end)
{
    if (wire_type == PROTOBUF_C_WIRE_TYPE_32BIT)
        return 4;
    if (wire_type == PROTOBUF_C_WIRE_TYPE_64BIT)
        return 8;
    uint64_t number = take_varint(at, end);
    return wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ? number : 0;
}

/* Reads the bytes again, since an unpacked string does not show that it was cut at a NUL. */
static bool check_strings(const ProtobufCMessageDescriptor *type, const uint8_t *at,
                          const uint8_t *end, struct error *err)
{
    while (at < end) {
        uint64_t tag = take_varint(&at, end);
        size_t size = take_size(tag & 7, &at, end);
        if (size > (size_t)(end - at))
            return error_set(err, STATUS_INVALID_ARGUMENT, "a %s is cut short", type->name);
        unsigned number = (unsigned)(tag >> 3);
        if (number == 0) /* protobuf-c lets a padded one in, and then cannot read its own copy */
            return error_set(err, STATUS_INVALID_ARGUMENT, "a %s has a field numbered 0",
                             type->name);
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(type, number);
        if (field && field->type == PROTOBUF_C_TYPE_MESSAGE &&
            !check_strings(field->descriptor, at, at + size, err))
            return error_set(err, err->status, "%s.%s", field->name, err->message);
        if (field && field->type == PROTOBUF_C_TYPE_STRING &&
            (memchr(at, 0, size) || utf8_valid_prefix(at, size) < size))
            return error_set(err, STATUS_INVALID_ARGUMENT, "%s must be UTF-8 text without NUL",
                             field->name);
        at += size;
    }
    return true;
}

void *wire_unpack(const ProtobufCMessageDescriptor *type, const void *data, size_t size,
                  struct arena *arena, struct error *err)
{
    const uint8_t *bytes = size > 0 ? data : "";
    struct budget budget = {.arena = arena, .limit = arena->allocated + size + MAX_OVERHEAD};
    void *message = unpack(type, bytes, size, &budget);
    if (budget.exceeded)
        error_set(err, STATUS_INVALID_ARGUMENT, "the %s has too many fields", type->name);
    else if (!message)
        error_set(err, STATUS_INVALID_ARGUMENT, "the request is not a valid %s", type->name);
    else if (check_strings(type, bytes, bytes + size, err))
        return message;
    return NULL;
}

void *wire_unpack_stored(const ProtobufCMessageDescriptor *type, const void *data, size_t size,
                         struct arena *arena, struct error *err)
{
    void *message = unpack(type, data, size, &(struct budget){.arena = arena, .limit = SIZE_MAX});
    if (!message)
        error_set(err, STATUS_INTERNAL, "a stored %s is damaged", type->name);
    return message;
}

void wire_pack(const void *message, struct buffer *out)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    if (size > 0)
        out->size += protobuf_c_message_pack(message, (uint8_t *)buffer_reserve(out, size));
}

void *wire_new(const ProtobufCMessageDescriptor *type, struct arena *arena)
{
    void *message = arena_alloc(arena, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

void *wire_copy(const void *message, struct arena *arena)
{
    const ProtobufCMessage *base = message;
    struct buffer packed = {0};
    struct error err;
    wire_pack(message, &packed);
    void *copy = wire_unpack_stored(base->descriptor, packed.data, packed.size, arena, &err);
    CHECK(copy);
    buffer_clear(&packed);
    return copy;
}

bool wire_equal(const void *left, const void *right)
{
    if (!left || !right)
        return left == right;
    struct buffer both = {0};
    wire_pack(left, &both);
    size_t size = both.size;
    wire_pack(right, &both);
    bool equal =
        both.size == 2 * size && (size == 0 || memcmp(both.data, both.data + size, size) == 0);
    buffer_clear(&both);
    return equal;
}
