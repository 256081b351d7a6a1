#include "model/header.h"

#include <ctype.h>
#include <string.h>

#include "base/macros.h"

bool header_is_name(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (!isalnum((unsigned char)text[i]) && (!text[i] || !strchr("!#$%&'*+-.^_`|~", text[i])))
            return false;
    return size > 0;
}

bool header_is_value(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (iscntrl((unsigned char)text[i]) && text[i] != '\t')
            return false;
    return true;
}

static int fold(char letter)
{
    return isalnum((unsigned char)letter) ? tolower((unsigned char)letter) : '-';
}

bool header_names_match(const char *left, size_t left_size, const char *right)
{
    for (size_t i = 0; i < left_size; i++)
        if (!right[i] || fold(left[i]) != fold(right[i]))
            return false;
    return !right[left_size];
}

static bool has_prefix(const char *name, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && header_names_match(name, strlen(prefix), prefix);
}

bool header_is_reserved(const char *name, size_t size)
{
    /* Some frameworks route by the last two instead of by the request's path. */
    static const char *const names[] = {
        "connection",
        "content-length",
        "expect",
        "host",
        "keep-alive",
        "http2-settings",
        "proxy",
        "te",
        "trailer",
        "upgrade",
        "transfer-encoding",
        "x-original-url",
        "x-rewrite-url",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (header_names_match(name, size, names[i]))
            return true;
    return has_prefix(name, size, "proxy-") || has_prefix(name, size, "x-goog-pubsub-");
}
