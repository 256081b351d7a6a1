#include "model/base64.h"

#include <string.h>

#define TWO(digit, value) [digit] = (value) + 1, [(digit) + 1] = (value) + 2
#define EIGHT(digit, value)                                                          \
    TWO(digit, value), TWO((digit) + 2, (value) + 2), TWO((digit) + 4, (value) + 4), \
        TWO((digit) + 6, (value) + 6)
#define LETTERS(digit, value)                                                                \
    EIGHT(digit, value), EIGHT((digit) + 8, (value) + 8), EIGHT((digit) + 16, (value) + 16), \
        TWO((digit) + 24, (value) + 24)

/* Each digit's value plus one, so that 0 marks what is no digit. */
static const uint8_t digits[256] = {
    LETTERS('A', 0), LETTERS('a', 26), EIGHT('0', 52), TWO('8', 60),
    ['+'] = 63,      ['-'] = 63,       ['/'] = 64,     ['_'] = 64,
};

/* Decodes four digits to three bytes. Anything else sets a bit above the result's low 24. */
static inline uint32_t decode_group(const uint8_t *in, uint8_t *out)
{
    uint32_t bits = (digits[in[0]] - 1U) << 18 | (digits[in[1]] - 1U) << 12 |
                    (digits[in[2]] - 1U) << 6 | (digits[in[3]] - 1U);
    out[0] = (uint8_t)(bits >> 16);
    out[1] = (uint8_t)(bits >> 8);
    out[2] = (uint8_t)bits;
    return bits;
}

bool base64_decode(const char *text, size_t size, ProtobufCBinaryData *out, struct arena *arena)
{
    if (size > 0 && size % 4 == 0 && text[size - 1] == '=')
        size -= text[size - 2] == '=' ? 2 : 1;
    size_t groups = size / 4, left = size % 4;
    uint8_t *bytes = arena_alloc(arena, (groups + 1) * 3);

    uint32_t seen = 0;
    for (size_t i = 0; i < groups; i++)
        seen |= decode_group((const uint8_t *)text + 4 * i, bytes + 3 * i);
    uint8_t last[4] = {'A', 'A', 'A', 'A'};
    memcpy(last, text + 4 * groups, left);
    seen |= decode_group(last, bytes + 3 * groups);

    if (left == 1 || seen >> 24)
        return false;
    *out = (ProtobufCBinaryData){3 * groups + left * 3 / 4, bytes};
    return true;
}
