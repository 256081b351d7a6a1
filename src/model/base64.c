#include "model/base64.h"

#include <endian.h>
#include <string.h>

/* A digit's bits, shifted to its place in a group, and that place's mark in the low byte. */
#define BITS(place, value) ((uint32_t)(value) << (26 - 6 * (place)) | 1U << (place))
#define ALL_MARKS 0xfU

#define TWO(place, digit, value) \
    [digit] = BITS(place, value), [(digit) + 1] = BITS(place, (value) + 1)
#define EIGHT(place, digit, value)                                  \
    TWO(place, digit, value), TWO(place, (digit) + 2, (value) + 2), \
        TWO(place, (digit) + 4, (value) + 4), TWO(place, (digit) + 6, (value) + 6)
#define LETTERS(place, digit, value)                                    \
    EIGHT(place, digit, value), EIGHT(place, (digit) + 8, (value) + 8), \
        EIGHT(place, (digit) + 16, (value) + 16), TWO(place, (digit) + 24, (value) + 24)
#define DIGITS(place)                                                          \
    LETTERS(place, 'A', 0), LETTERS(place, 'a', 26), EIGHT(place, '0', 52),    \
        TWO(place, '8', 60), ['+'] = BITS(place, 62), ['-'] = BITS(place, 62), \
                             ['/'] = BITS(place, 63), ['_'] = BITS(place, 63)

static const uint32_t digits[4][256] = {{DIGITS(0)}, {DIGITS(1)}, {DIGITS(2)}, {DIGITS(3)}};

/* Decodes four digits to three bytes, and spoils a fourth. What is no digit leaves out its mark. */
static inline uint32_t decode_group(const uint8_t *in, uint8_t *out)
{
    uint32_t bits = digits[0][in[0]] | digits[1][in[1]] | digits[2][in[2]] | digits[3][in[3]];
    memcpy(out, &(uint32_t){htobe32(bits)}, sizeof bits);
    return bits;
}

bool base64_decode(const char *text, size_t size, ProtobufCBinaryData *out, struct arena *arena)
{
    if (size > 0 && size % 4 == 0 && text[size - 1] == '=')
        size -= text[size - 2] == '=' ? 2 : 1;
    size_t groups = size / 4, left = size % 4;
    uint8_t *bytes = arena_alloc(arena, groups * 3 + 4);

    uint32_t marks = ALL_MARKS;
    for (size_t i = 0; i < groups; i++)
        marks &= decode_group((const uint8_t *)text + 4 * i, bytes + 3 * i);
    uint8_t last[4] = {'A', 'A', 'A', 'A'};
    memcpy(last, text + 4 * groups, left);
    marks &= decode_group(last, bytes + 3 * groups);

    if (left == 1 || marks != ALL_MARKS)
        return false;
    *out = (ProtobufCBinaryData){3 * groups + left * 3 / 4, bytes};
    return true;
}
