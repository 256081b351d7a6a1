#include "cli/terminal/printable.h"

#include <string.h>

#include "base/text.h"

#define LONGEST_CHARACTER 4

struct character {
    size_t size;
    unsigned code; /* or the byte, if it is malformed */
    bool is_malformed;
};

static struct character read_character(const uint8_t *bytes, size_t left)
{
    if (bytes[0] < 0x80)
        return (struct character){1, bytes[0], false};
    size_t size = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : LONGEST_CHARACTER;
    if (size > left || utf8_valid_prefix(bytes, size) < size)
        return (struct character){1, bytes[0], true};
    unsigned code = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++)
        code = code << 6 | (bytes[i] & 0x3fU);
    return (struct character){size, code, false};
}

static bool is_harmless(struct character character)
{
    unsigned code = character.code;
    bool is_control = code < ' ' || (code >= 0x7f && code < 0xa0);
    bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return !character.is_malformed && !is_control && !reorders;
}

static void add_escape(struct buffer *out, struct character character, bool in_json)
{
    unsigned code = character.code;
    if (in_json || character.size > 1)
        buffer_printf(out, "\\u%04x", character.is_malformed ? 0xfffd : code);
    else if (code == '\n' || code == '\r' || code == '\t')
        buffer_add_text(out, code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
    else
        buffer_printf(out, "\\x%02x", code);
}

static void add(struct buffer *out, const uint8_t *bytes, size_t size, bool in_json)
{
    size_t copied = 0;
    for (size_t at = 0; at < size;) {
        struct character character = read_character(bytes + at, size - at);
        if (!is_harmless(character)) {
            buffer_add(out, bytes + copied, at - copied);
            add_escape(out, character, in_json);
            copied = at + character.size;
        }
        at += character.size;
    }
    if (size > copied)
        buffer_add(out, bytes + copied, size - copied);
}

void printable_add(struct buffer *out, const void *data, size_t size)
{
    add(out, data, size, false);
}

void printable_add_text(struct buffer *out, const char *text)
{
    printable_add(out, text, strlen(text));
}

void printable_add_json(struct buffer *out, const char *json)
{
    add(out, (const uint8_t *)json, strlen(json), true);
}
