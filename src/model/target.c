#include "model/target.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "model/header.h"

/* How often a chain of proxies and frameworks might decode one path. */
#define MOST_DECODINGS 3

const char *target_method(const char *text, size_t size)
{
    static const char *const methods[] = {"GET", "POST", "PUT", "PATCH", "DELETE"};
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (strlen(methods[i]) == size && memcmp(methods[i], text, size) == 0)
            return methods[i];
    return NULL;
}

/* In place. Returns the new size. */
static size_t decode(char *text, size_t size)
{
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        char letter = text[i];
        if (letter == '%' && i + 2 < size && isxdigit((unsigned char)text[i + 1]) &&
            isxdigit((unsigned char)text[i + 2])) {
            letter = (char)strtol((char[]){text[i + 1], text[i + 2], 0}, NULL, 16);
            i += 2;
        }
        text[kept++] = letter;
    }
    text[kept] = 0;
    return kept;
}

static bool has_any(const char *text, size_t size, const char *letters)
{
    for (size_t i = 0; i < size; i++)
        if (iscntrl((unsigned char)text[i]) || strchr(letters, text[i]))
            return true;
    return false;
}

/* Windows ignores trailing dots and spaces, and servlet containers what follows a semicolon. */
static bool has_dot_segment(const char *path)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        size_t size = strspn(slash + 1, ". ");
        if (memchr(slash + 1, '.', size) && strchr("/;?#", slash[1 + size]))
            return true;
    }
    return false;
}

/* IIS's %uXXXX, and the characters that Unicode normalization turns into dots and slashes. */
static bool has_disguise(const char *path)
{
    static const char *const disguises[] = {"%u00",   "%uff",   "\u2024", "\u2025", "\ufe30",
                                            "\ufe52", "\ufe68", "\uff0e", "\uff0f", "\uff3c"};
    for (size_t i = 0; i < COUNT_OF(disguises); i++)
        if (strcasestr(path, disguises[i]))
            return true;
    return false;
}

static const char *judge_reading(const char *path, size_t size)
{
    if (has_any(path, size, "\\"))
        return "the path has a backslash or a control character";
    if (utf8_valid_prefix(path, size) < size || has_disguise(path))
        return "the path has an ambiguous encoding";
    if (strstr(path, "//"))
        return "the path has an empty segment";
    return has_dot_segment(path) ? "the path has a dot segment" : NULL;
}

const char *target_path_refusal(const char *path, size_t size)
{
    if (size == 0)
        return NULL;
    if (path[0] != '/')
        return "the path does not start with /";
    if (has_any(path, size, " ?#"))
        return "the path has a space, ?, # or a control character";

    struct arena scratch = {0};
    char *reading = arena_copy(&scratch, path, size);
    const char *refusal = NULL;
    for (size_t round = 0, before = 0; !refusal && size != before; round++) {
        refusal = round > MOST_DECODINGS ? "the path is encoded too many times"
                                         : judge_reading(reading, size);
        before = size;
        size = decode(reading, size);
    }
    arena_clear(&scratch);
    return refusal;
}

const char *target_query_refusal(const char *query, size_t size)
{
    return has_any(query, size, " #") ? "the query has a space, # or a control character" : NULL;
}

/* Takes the next parameter off *query, and gives its name as the loosest server would read it. */
static const char *next_name(char **query)
{
    char *name = strsep(query, "&;");
    name += strspn(name, "+");
    decode(name, strcspn(name, "="));
    name += strspn(name, " ");
    char *bracket = strchr(name, '[');
    if (bracket && strchr(bracket, ']'))
        *bracket = 0;
    return name;
}

static bool share_a_name(const char *fixed, size_t fixed_size, const char *query, size_t size)
{
    struct arena scratch = {0};
    const char **names = ARENA_ARRAY(&scratch, const char *, fixed_size + 1);
    size_t count = 0;
    for (char *rest = arena_copy(&scratch, fixed, fixed_size); rest;)
        names[count++] = next_name(&rest);

    bool shared = false;
    for (char *rest = arena_copy(&scratch, query, size); rest && !shared;) {
        const char *name = next_name(&rest);
        for (size_t i = 0; name[0] && !shared && i < count; i++)
            shared = header_names_match(name, strlen(name), names[i]);
    }
    arena_clear(&scratch);
    return shared;
}

const char *target_join(const char *endpoint, const char *path, size_t path_size, const char *query,
                        size_t query_size, struct buffer *out)
{
    const char *host = strstr(endpoint, "://") + strlen("://");
    const char *base = host + strcspn(host, "/?#");
    size_t base_size = strcspn(base, "?#");
    const char *fixed = base + base_size + (base[base_size] == '?');
    size_t fixed_size = strcspn(fixed, "#");

    const char *refusal = target_path_refusal(path, path_size);
    if (refusal || (refusal = target_query_refusal(query, query_size)))
        return refusal;
    if (fixed_size > 0 && query_size > 0 && share_a_name(fixed, fixed_size, query, query_size))
        return "the query repeats a parameter of push_endpoint";

    bool doubles_slash = path_size > 0 && base_size > 0 && base[base_size - 1] == '/';
    buffer_add(out, base, base_size - doubles_slash);
    buffer_add(out, path, path_size);
    if (base_size + path_size == 0)
        buffer_add_text(out, "/");
    if (fixed_size > 0)
        buffer_printf(out, "?%.*s", (int)fixed_size, fixed);
    if (query_size > 0)
        buffer_printf(out, "%c%.*s", fixed_size > 0 ? '&' : '?', (int)query_size, query);
    return NULL;
}
