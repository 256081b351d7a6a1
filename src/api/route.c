#include "api/route.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Returns the route's path, or NULL. */
static const char *match_verb(const char *route, const char *verb)
{
    if (*route == '*')
        return route + strlen("* ");
    while (*verb && *route == *verb) {
        route++;
        verb++;
    }
    return !*verb && *route == ' ' ? route + 1 : NULL;
}

static bool match_path(const char *pattern, const char *path, size_t size, size_t *name_size)
{
    size_t at = 0;
    while (*pattern && *pattern != '*') {
        if (*pattern != '{') {
            if (at == size || path[at++] != *pattern++)
                return false;
            continue;
        }
        pattern += strlen("{}");
        /* A colon starts a custom verb only in the last segment: project IDs may hold one. */
        bool colon_ends = *pattern != '/';
        size_t start = at;
        while (at < size && path[at] != '/' && !(colon_ends && path[at] == ':'))
            at++;
        if (at == start)
            return false;
        *name_size = at;
    }
    return *pattern == '*' || at == size;
}

const struct method *route_find_rest(const struct method *methods, const char *verb,
                                     const char *path, size_t size, size_t *name_size)
{
    for (const struct method *method = methods; method->name; method++) {
        const char *pattern = method->route ? match_verb(method->route, verb) : NULL;
        *name_size = 0;
        if (pattern && match_path(pattern, path, size, name_size))
            return method;
    }
    return NULL;
}

const struct method *route_find_grpc(const struct method *methods, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (*path != '/' || slash == path)
        return NULL;
    const char *service = path + 1;
    size_t service_size = (size_t)(slash - service);

    const struct method *wildcard = NULL;
    for (const struct method *method = methods; method->name; method++) {
        bool is_wildcard = *method->name == '*';
        if (!method->service || (!is_wildcard && strcmp(method->name, slash + 1) != 0) ||
            strncmp(method->service, service, service_size) != 0 || method->service[service_size])
            continue;
        if (!is_wildcard)
            return method;
        wildcard = method;
    }
    return wildcard;
}

/* The byte that the text starts by escaping, or -1. */
static int escaped_byte(const char *text)
{
    if (text[0] != '%' || !isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
        return -1;
    return (int)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
}

char *route_unescape_name(const char *text, size_t size, struct arena *arena)
{
    char *name = arena_copy(arena, text, size);
    char *to = name;
    for (const char *from = name; *from;) {
        int byte = escaped_byte(from);
        if (byte > 0 && strchr("%+~:", byte)) {
            *to++ = (char)byte;
            from += strlen("%00");
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
    return name;
}

static bool unescape_parameter(char *text, struct error *err)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        int byte = *from == '+' ? ' ' : (unsigned char)*from;
        if (*from == '%') {
            byte = escaped_byte(from);
            if (byte <= 0)
                return error_set(err, STATUS_INVALID_ARGUMENT,
                                 "The URL's query has a bad escape: \"%.3s\".", from);
            from += strlen("00");
        }
        *to++ = (char)byte;
    }
    *to = '\0';
    return true;
}

bool route_take_parameter(const char **query, char **key, char **value, struct arena *arena,
                          struct error *err)
{
    size_t size = strcspn(*query, "&");
    *key = arena_copy(arena, *query, size);
    *query += size + strspn(*query + size, "&");
    *value = strchrnul(*key, '=');
    if (**value)
        *(*value)++ = '\0';
    return unescape_parameter(*key, err) && unescape_parameter(*value, err);
}
