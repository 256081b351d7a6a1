#include "cli/client/json_syntax.h"

#include <ctype.h>
#include <string.h>

#define DEEPEST 1000

/* Each of these moves *at past what it names, or fails with *at where that went wrong. */

static bool pass_value(const char **at, int depth);

static bool pass(const char **at, char expected)
{
    bool is_there = **at == expected;
    *at += is_there;
    return is_there;
}

static void pass_blanks(const char **at)
{
    while (**at == ' ' || **at == '\t' || **at == '\r' || **at == '\n')
        ++*at;
}

static bool pass_punctuation(const char **at, char expected)
{
    pass_blanks(at);
    return pass(at, expected);
}

static bool pass_word(const char **at, const char *word)
{
    bool is_there = strncmp(*at, word, strlen(word)) == 0;
    *at += is_there ? strlen(word) : 0;
    return is_there;
}

static bool pass_digits(const char **at)
{
    const char *start = *at;
    while (isdigit((unsigned char)**at))
        ++*at;
    return *at > start;
}

static bool pass_number(const char **at)
{
    pass(at, '-');
    if (!(pass(at, '0') || pass_digits(at)) || (pass(at, '.') && !pass_digits(at)))
        return false;
    if (!pass(at, 'e') && !pass(at, 'E'))
        return true;
    *at += **at == '+' || **at == '-';
    return pass_digits(at);
}

/* From after its backslash. */
static bool pass_escape(const char **at)
{
    if (!pass(at, 'u'))
        return **at && strchr("\"\\/bfnrt", **at) && pass(at, **at);
    for (int digits = 0; digits < 4; digits++, ++*at)
        if (!isxdigit((unsigned char)**at))
            return false;
    return true;
}

/* From after its opening quote. */
static bool pass_string(const char **at)
{
    for (;;) {
        const char *end = *at;
        while ((unsigned char)*end >= ' ' && *end != '"' && *end != '\\')
            end++;
        *at = end;
        if (!pass(at, '\\'))
            return pass(at, '"');
        if (!pass_escape(at))
            return false;
    }
}

/* An object or an array, from after its opening. */
static bool pass_container(const char **at, char closing, int depth)
{
    if (pass_punctuation(at, closing))
        return true;
    do {
        if (closing == '}' &&
            !(pass_punctuation(at, '"') && pass_string(at) && pass_punctuation(at, ':')))
            return false;
        if (!pass_value(at, depth))
            return false;
    } while (pass_punctuation(at, ','));
    return pass(at, closing);
}

static bool pass_value(const char **at, int depth)
{
    if (pass_punctuation(at, '"'))
        return pass_string(at);
    if (depth < DEEPEST && pass(at, '{'))
        return pass_container(at, '}', depth + 1);
    if (depth < DEEPEST && pass(at, '['))
        return pass_container(at, ']', depth + 1);
    return pass_word(at, "true") || pass_word(at, "false") || pass_word(at, "null") ||
           pass_number(at);
}

bool json_syntax_check(const char *text, struct error *err)
{
    const char *at = text;
    bool is_whole = pass_value(&at, 0);
    if (is_whole)
        pass_blanks(&at);
    if (is_whole && !*at)
        return true;
    if (!*at)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "its JSON is unfinished: each value must be whole on one line");
    if (is_whole)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "more follows its JSON at byte %td: each value needs a line of its own, "
                         "ended by LF or CRLF",
                         at - text + 1);
    bool may_be_depth = (*at == '[' || *at == '{') && at - text >= DEEPEST;
    return error_set(err, STATUS_INVALID_ARGUMENT, "it is not JSON%s at byte %td",
                     may_be_depth ? ", or is nested too deep," : "", at - text + 1);
}
