#include "model/json_string.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define UNIT_SIZE 6 /* \uXXXX */

/* A quote is escaped if an odd number of backslashes comes before it. */
static const char *find_closing_quote(const char *start, const char *end)
{
    for (const char *at = start; (at = memchr(at, '"', (size_t)(end - at))); at++) {
        const char *run = at;
        while (run > start && run[-1] == '\\')
            run--;
        if ((at - run) % 2 == 0)
            return at;
    }
    return NULL;
}

/* The code unit of the \uXXXX at `at`, or -1. */
static long code_unit(const char *at, const char *end)
{
    if (end - at < UNIT_SIZE || at[0] != '\\' || at[1] != 'u')
        return -1;
    char hex[5] = {at[2], at[3], at[4], at[5]};
    return strspn(hex, "0123456789abcdefABCDEF") == 4 ? strtol(hex, NULL, 16) : -1;
}

/* Moves *at past one escape, and *to past what it means. Otherwise returns what is wrong. */
static const char *unescape(const char **at, const char *end, char **to)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = memchr(letters, (*at)[1], sizeof letters - 1);
    if (letter) {
        *(*to)++ = meanings[letter - letters];
        *at += 2;
        return NULL;
    }
    long code = code_unit(*at, end);
    if (code < 0)
        return "A string holds a bad escape";
    if (code >= 0xd800 && code <= 0xdfff) {
        long low = code_unit(*at + UNIT_SIZE, end);
        if (code > 0xdbff || low < 0xdc00 || low > 0xdfff)
            return "A string holds half of a surrogate pair";
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
        *at += UNIT_SIZE;
    }
    *to += utf8_write(*to, (uint32_t)code);
    *at += UNIT_SIZE;
    return NULL;
}

const char *json_string_read(const char **at, const char *end, struct node *node,
                             struct arena *arena)
{
    const char *quote = find_closing_quote(*at, end);
    if (!quote)
        return "A string is not closed";
    char *text = arena_alloc(arena, (size_t)(quote - *at) + 1), *to = text;
    while (*at < quote) {
        const char *escape = memchr(*at, '\\', (size_t)(quote - *at));
        size_t plain = (size_t)((escape ? escape : quote) - *at);
        to = mempcpy(to, *at, plain);
        *at += plain;
        const char *problem = escape ? unescape(at, quote, &to) : NULL;
        if (problem)
            return problem;
    }
    *to = '\0';
    *at = quote + 1;
    *node = (struct node){.kind = NODE_TEXT, .text = text, .size = (size_t)(to - text)};
    return NULL;
}
