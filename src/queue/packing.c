#include "queue/packing.h"

#include <endian.h>
#include <string.h>

#include "base/check.h"
#include "base/text.h"

union number {
    double value;
    uint64_t bits;
};

void pack_byte(struct buffer *out, unsigned value)
{
    buffer_add(out, &(uint8_t){(uint8_t)value}, 1);
}

void pack_word(struct buffer *out, uint32_t value)
{
    buffer_add(out, &(uint32_t){htole32(value)}, sizeof value);
}

void pack_number(struct buffer *out, int64_t value)
{
    union number number = {.value = (double)value};
    buffer_add(out, &(uint64_t){htole64(number.bits)}, sizeof number);
}

void pack_text(struct buffer *out, const char *text)
{
    size_t size = strnlen(text, UINT8_MAX);
    pack_byte(out, (unsigned)size);
    buffer_add(out, text, size);
}

void pack_decimal(struct buffer *out, uint64_t value)
{
    size_t start = out->size;
    pack_byte(out, 0);
    text_add_decimal(out, value);
    out->data[start] = (char)(out->size - start - 1);
}

void pack_block(struct buffer *out, const void *data, size_t size)
{
    buffer_add(out, &(uint16_t){htole16((uint16_t)size)}, sizeof(uint16_t));
    buffer_add(out, data, size);
}

const char *unpack_bytes(struct unpacker *in, size_t size)
{
    CHECK(size <= (size_t)(in->end - in->at));
    in->at += size;
    return in->at - size;
}

unsigned unpack_byte(struct unpacker *in)
{
    return (uint8_t)*unpack_bytes(in, 1);
}

uint32_t unpack_word(struct unpacker *in)
{
    uint32_t word;
    memcpy(&word, unpack_bytes(in, sizeof word), sizeof word);
    return le32toh(word);
}

int64_t unpack_number(struct unpacker *in)
{
    union number number;
    memcpy(&number, unpack_bytes(in, sizeof number), sizeof number);
    number.bits = le64toh(number.bits);
    return (int64_t)number.value;
}
