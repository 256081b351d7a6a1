#include "model/json_screen.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A full publish has 2,002 containers and about 105,000 values. In json-c an object takes some
 * 800 bytes and a string 100. */
enum {
    MAX_CONTAINERS = 5000,
    MAX_VALUES = 150000,
    MAX_LITERAL_SIZE = 64,
    ESCAPE_SIZE = 6, /* \uXXXX */
};

struct screen {
    const char *start, *at, *end;
    const char *copied; /* how much of the text `out->repaired` stands for */
    size_t depth, containers, values, literal_size;
    bool string_has_nul; /* the latest one */
    struct json_screening *out;
    struct error *err;
};

static bool refuse(const struct screen *screen, const char *problem)
{
    return error_set(screen->err, STATUS_INVALID_ARGUMENT, "%s, at byte %td", problem,
                     screen->at - screen->start);
}

/* The code unit of the \uXXXX at `at`, or -1. */
static long code_unit(const char *at, const char *end)
{
    if (end - at < ESCAPE_SIZE || at[0] != '\\' || at[1] != 'u')
        return -1;
    char hex[5] = {at[2], at[3], at[4], at[5]};
    return strspn(hex, "0123456789abcdefABCDEF") == 4 ? strtol(hex, NULL, 16) : -1;
}

/* json-c 0.16 turns some surrogate pairs, such as that of U+2D800, into U+FFFD. UTF-8 is safe. */
static void repair_pair(struct screen *screen, long high, long low)
{
    long code = 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
    uint8_t utf8[] = {0xf0 | code >> 18, 0x80 | (code >> 12 & 0x3f), 0x80 | (code >> 6 & 0x3f),
                      0x80 | (code & 0x3f)};
    buffer_add(&screen->out->repaired, screen->copied, (size_t)(screen->at - screen->copied));
    buffer_add(&screen->out->repaired, utf8, sizeof utf8);
    screen->at += ESCAPE_SIZE + ESCAPE_SIZE;
    screen->copied = screen->at;
}

static bool pass_escape(struct screen *screen)
{
    long unit = code_unit(screen->at, screen->end);
    if (unit < 0xd800 || unit > 0xdfff) {
        screen->string_has_nul |= unit == 0;
        screen->at += 2;
        return true;
    }
    long low = code_unit(screen->at + ESCAPE_SIZE, screen->end);
    if (unit > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return refuse(screen, "A string holds half of a surrogate pair");
    repair_pair(screen, unit, low);
    return true;
}

/* Moves from after a string's opening quote to after its closing one. */
static bool pass_string(struct screen *screen)
{
    screen->string_has_nul = false;
    for (;;) {
        const char *quote = memchr(screen->at, '"', (size_t)(screen->end - screen->at));
        if (!quote)
            return refuse(screen, "A string is not closed");
        while (screen->at <= quote) {
            const char *escape = memchr(screen->at, '\\', (size_t)(quote - screen->at));
            screen->at = escape ? escape : quote + 1;
            if (!escape)
                return true;
            if (!pass_escape(screen))
                return false;
        }
    }
}

static bool pass_token(struct screen *screen)
{
    char first = *screen->at++;
    bool in_literal = isalnum((unsigned char)first) || first == '.' || first == '-' || first == '+';
    screen->literal_size = in_literal ? screen->literal_size + 1 : 0;
    switch (first) {
    case '"':
        return pass_string(screen);
    case '{':
    case '[':
        if (++screen->depth > JSON_MAX_DEPTH)
            return refuse(screen, "The nesting is too deep");
        return ++screen->containers <= MAX_CONTAINERS ||
               refuse(screen, "There are too many objects (a publish takes 1000 messages)");
    case '}':
    case ']':
        screen->depth -= screen->depth > 0;
        return true;
    case ',':
        return ++screen->values <= MAX_VALUES || refuse(screen, "There are too many values");
    case ':':
        screen->out->members++;
        return !screen->string_has_nul || refuse(screen, "A key holds \\u0000");
    case '\'':
        return refuse(screen, "Strings need double quotes");
    case '\0':
        return refuse(screen, "The text holds a NUL; it must be UTF-8");
    default:
        return screen->literal_size <= MAX_LITERAL_SIZE ||
               refuse(screen, "An unquoted value is too long");
    }
}

bool json_screen(const char *text, size_t size, struct json_screening *out, struct error *err)
{
    struct screen screen = {
        .start = text, .at = text, .end = text + size, .copied = text, .out = out, .err = err};
    while (screen.at < screen.end)
        if (!pass_token(&screen))
            return false;
    if (out->repaired.size > 0)
        buffer_add(&out->repaired, screen.copied, (size_t)(screen.end - screen.copied));
    return true;
}
