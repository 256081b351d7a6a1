#include "model/scanner.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

static void skip_space(struct scanner *scanner)
{
    scanner->next += strspn(scanner->next, " \t\r\n");
}

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

bool scanner_fail(struct scanner *scanner, const char *problem)
{
    int column = 1;
    for (const char *c = scanner->text; c < scanner->next; c++)
        column += (*c & 0xc0) != 0x80; /* characters, not bytes */
    return error_set(scanner->err, STATUS_INVALID_ARGUMENT, "invalid filter at column %d: %s",
                     column, problem);
}

bool scanner_at_end(struct scanner *scanner)
{
    skip_space(scanner);
    return *scanner->next == '\0';
}

bool scanner_sees(struct scanner *scanner, const char *token)
{
    skip_space(scanner);
    size_t size = strlen(token);
    return strncmp(scanner->next, token, size) == 0 &&
           !(is_word_character(*token) && is_word_character(scanner->next[size]));
}

bool scanner_accept(struct scanner *scanner, const char *token)
{
    if (!scanner_sees(scanner, token))
        return false;
    scanner->next += strlen(token);
    return true;
}

bool scanner_expect(struct scanner *scanner, const char *token)
{
    return scanner_accept(scanner, token) ||
           scanner_fail(scanner, arena_printf(scanner->arena, "expected '%s'", token));
}

/* Reads exactly `count` digits. Returns -1 if they are not there. */
static int64_t read_digits(const char **next, int count, int base)
{
    static const char digits[] = "0123456789abcdef";
    int64_t number = 0;
    for (; count > 0; count--, ++*next) {
        const char *digit = memchr(digits, tolower((unsigned char)**next), base);
        if (!digit)
            return -1;
        number = number * base + (digit - digits);
    }
    return number;
}

/* Reads what follows a backslash, and returns the code point that it names, or -1. */
static int64_t read_escape(const char **next)
{
    static const char letters[] = "\"'\\abfnrtv";
    static const char meanings[] = "\"'\\\a\b\f\n\r\t\v";
    if (**next >= '0' && **next <= '3')
        return read_digits(next, 3, 8);

    char letter = *(*next)++;
    if (letter == 'x')
        return read_digits(next, 2, 16);
    if (letter == 'u')
        return read_digits(next, 4, 16);
    if (letter == 'U')
        return read_digits(next, 8, 16);
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? meanings[found - letters] : -1;
}

static bool is_character(int64_t point)
{
    return point >= 0 && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff);
}

static bool add_escape(struct scanner *scanner, ProtobufCBinaryData *string)
{
    const char *after = scanner->next + 1;
    int64_t point = read_escape(&after);
    if (!is_character(point))
        return scanner_fail(scanner, "this escape names no character");
    string->len += utf8_write(string->data + string->len, (uint32_t)point);
    scanner->next = after;
    return true;
}

bool scanner_string(struct scanner *scanner, ProtobufCBinaryData *string)
{
    if (!scanner_accept(scanner, "\""))
        return scanner_fail(scanner, "expected a string in double quotes");

    /* No escape is shorter than what it stands for. */
    *string = (ProtobufCBinaryData){0, arena_alloc(scanner->arena, strlen(scanner->next) + 1)};
    while (*scanner->next != '"') {
        if (*scanner->next == '\0')
            return scanner_fail(scanner, "expected the string's closing quote");
        if (*scanner->next != '\\')
            string->data[string->len++] = *scanner->next++;
        else if (!add_escape(scanner, string))
            return false;
    }
    scanner->next++;
    return true;
}

bool scanner_key(struct scanner *scanner, ProtobufCBinaryData *key)
{
    if (scanner_sees(scanner, "\""))
        return scanner_string(scanner, key);

    size_t size = 0;
    while (is_word_character(scanner->next[size]) || scanner->next[size] == '-')
        size++;
    if (size == 0)
        return scanner_fail(scanner, "expected an attribute's key: letters, digits, '_' and '-', "
                                     "or a string in double quotes");
    *key = (ProtobufCBinaryData){size, (uint8_t *)arena_copy(scanner->arena, scanner->next, size)};
    scanner->next += size;
    return true;
}
