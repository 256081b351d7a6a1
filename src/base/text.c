#include "base/text.h"

#include <endian.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The length of the character at `p`, or 0 if it is malformed. */
static size_t utf8_length(const uint8_t *p, size_t left)
{
    if (p[0] < 0x80)
        return 1;
    size_t length = p[0] < 0xe0 ? 2 : p[0] < 0xf0 ? 3 : 4;
    if (p[0] < 0xc2 || p[0] > 0xf4 || length > left)
        return 0;
    /* The second byte's range rules out overlong forms, surrogates and all past U+10FFFF. */
    uint8_t low = p[0] == 0xe0 ? 0xa0 : p[0] == 0xf0 ? 0x90 : 0x80;
    uint8_t high = p[0] == 0xed ? 0x9f : p[0] == 0xf4 ? 0x8f : 0xbf;
    if (p[1] < low || p[1] > high)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((p[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

size_t utf8_valid_prefix(const void *data, size_t size)
{
    size_t at = 0, length;
    while (at < size && (length = utf8_length((const uint8_t *)data + at, size - at)))
        at += length;
    return at;
}

size_t utf8_write(void *to, uint32_t point)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    uint8_t *bytes = to;
    size_t following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    for (size_t i = following; i > 0; i--, point >>= 6)
        bytes[i] = 0x80 | (point & 0x3f);
    bytes[0] = leads[following] | point;
    return following + 1;
}

void text_add_json(struct buffer *out, const void *data, size_t size)
{
    const uint8_t *bytes = size > 0 ? data : "";
    size_t copied = 0;
    buffer_add(out, "\"", 1);
    for (size_t at = 0; at < size;) {
        uint8_t byte = bytes[at];
        size_t length = utf8_length(bytes + at, size - at);
        if (length > 0 && byte >= ' ' && byte != '"' && byte != '\\') {
            at += length;
            continue;
        }
        buffer_add(out, bytes + copied, at - copied);
        if (length == 0)
            buffer_add_text(out, "\\ufffd");
        else if (byte < ' ')
            buffer_printf(out, "\\u%04x", byte);
        else
            buffer_add(out, (char[]){'\\', (char)byte}, 2);
        copied = ++at;
    }
    buffer_add(out, bytes + copied, size - copied);
    buffer_add(out, "\"", 1);
}

/* The two digits for each 12 bits. */
static char base64_pairs[1 << 12][2];

__attribute__((constructor)) static void fill_base64_pairs(void)
{
    const char *digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t bits = 0; bits < COUNT_OF(base64_pairs); bits++)
        memcpy(base64_pairs[bits], (char[]){digits[bits >> 6], digits[bits & 63]}, 2);
}

/* OpenSSL takes over twice as long, so it gets only the last few bytes. */
void text_add_base64(struct buffer *out, const void *data, size_t size)
{
    const unsigned char *bytes = data;
    char *text = buffer_reserve(out, (size + 2) / 3 * 4 + 1);
    out->size += (size + 2) / 3 * 4;
    for (uint64_t bits; size >= sizeof bits; bytes += 6, size -= 6, text += 8) {
        memcpy(&bits, bytes, sizeof bits);
        bits = be64toh(bits);
        memcpy(text, base64_pairs[bits >> 52], 2);
        memcpy(text + 2, base64_pairs[bits >> 40 & 0xfff], 2);
        memcpy(text + 4, base64_pairs[bits >> 28 & 0xfff], 2);
        memcpy(text + 6, base64_pairs[bits >> 16 & 0xfff], 2);
    }
    EVP_EncodeBlock((unsigned char *)text, bytes, (int)size);
}

struct digits {
    char text[20];
    size_t start;
};

/* By hand, since printf would cost more than all the rest of a push envelope. */
static struct digits digits_of(uint64_t number, size_t at_least)
{
    struct digits digits = {.start = sizeof digits.text};
    for (; number > 0 || sizeof digits.text - digits.start < at_least; number /= 10)
        digits.text[--digits.start] = (char)('0' + number % 10);
    return digits;
}

static void add_digits(struct buffer *out, uint64_t number, size_t at_least)
{
    struct digits digits = digits_of(number, at_least);
    buffer_add(out, digits.text + digits.start, sizeof digits.text - digits.start);
}

void text_add_decimal(struct buffer *out, uint64_t number)
{
    add_digits(out, number, 1);
}

char *text_decimal(uint64_t number, struct arena *arena)
{
    struct digits digits = digits_of(number, 1);
    return arena_copy(arena, digits.text + digits.start, sizeof digits.text - digits.start);
}

bool text_parse_decimal(const char *text, uint64_t *out)
{
    size_t length = strspn(text, "0123456789");
    if (length == 0 || length > 18 || text[length])
        return false;
    *out = strtoull(text, NULL, 10);
    return true;
}

void text_add_time(struct buffer *out, micros since_1970)
{
    micros fraction = (since_1970 % SECOND + SECOND) % SECOND;
    time_t seconds = (since_1970 - fraction) / SECOND;

    /* gmtime_r takes a process-wide lock, and neighbouring messages share their second. */
    static _Thread_local time_t last_seconds;
    static _Thread_local char last_text[32];
    if (seconds != last_seconds || !last_text[0]) {
        struct tm parts;
        (void)strftime(last_text, sizeof last_text, "%04Y-%m-%dT%T", gmtime_r(&seconds, &parts));
        last_seconds = seconds;
    }
    buffer_add_text(out, last_text);

    if (fraction > 0) {
        bool whole_millis = fraction % MILLISECOND == 0;
        buffer_add(out, ".", 1);
        add_digits(out, (uint64_t)(whole_millis ? fraction / MILLISECOND : fraction),
                   whole_millis ? 3 : 6);
    }
    buffer_add(out, "Z", 1);
}
