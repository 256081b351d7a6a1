#include "config/references.h"

#include <stdlib.h>
#include <string.h>

#include "config/files.h"

#define MAX_VALUE_SIZE MIB
#define FILE_PREFIX "file:"
#define VARIABLE_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static bool refuse_syntax(struct error *err)
{
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "expected ${VARIABLE} or ${file:PATH}; write $${ for a literal ${");
}

/* Leaves out the line ends that editors and `echo` put after a secret. */
static bool add_file(const char *path, struct buffer *out, struct error *err)
{
    size_t start = out->size;
    if (!files_read(path, MAX_VALUE_SIZE, out, err))
        return false;
    while (out->size > start &&
           (out->data[out->size - 1] == '\n' || out->data[out->size - 1] == '\r'))
        out->size--;
    return true;
}

static bool add_variable(const char *name, struct buffer *out, struct error *err)
{
    const char *value = getenv(name);
    if (!value)
        return error_set(err, STATUS_INVALID_ARGUMENT, "the environment variable is not set");
    buffer_add_text(out, value);
    return true;
}

static bool add_reference(const char *name, const char *folder, struct arena *scratch,
                          struct buffer *out, struct error *err)
{
    bool is_file = strncmp(name, FILE_PREFIX, strlen(FILE_PREFIX)) == 0;
    if (!is_file && (!name[0] || name[strspn(name, VARIABLE_CHARACTERS)]))
        return refuse_syntax(err);
    bool added =
        is_file ? add_file(files_resolve(folder, name + strlen(FILE_PREFIX), scratch), out, err)
                : add_variable(name, out, err);
    return added || error_set(err, err->status, "${%.200s}: %s", name, err->message);
}

static bool expand(const char *text, const char *folder, struct arena *scratch, struct buffer *out,
                   struct buffer *values, struct error *err)
{
    for (const char *open; (open = strstr(text, "${"));) {
        buffer_add(out, text, (size_t)(open - text));
        if (open > text && open[-1] == '$') {
            text = open + 1;
            continue;
        }
        const char *close = strchr(open, '}');
        if (!close)
            return refuse_syntax(err);
        const char *name = arena_copy(scratch, open + 2, (size_t)(close - open - 2));
        size_t start = out->size;
        if (!add_reference(name, folder, scratch, out, err))
            return false;
        if (out->size > MAX_VALUE_SIZE)
            return error_set(err, STATUS_INVALID_ARGUMENT, "the value grows past 1 MiB");
        buffer_add(values, buffer_text(out) + start, out->size - start + 1);
        text = close + 1;
    }
    buffer_add_text(out, text);
    return true;
}

bool references_expand(const char *text, const char *folder, struct buffer *out,
                       struct buffer *values, struct error *err)
{
    struct arena scratch = {0};
    bool expanded = expand(text, folder, &scratch, out, values, err);
    arena_clear(&scratch);
    /* An empty value would read as unset: a push subscription would silently turn to pull. */
    if (expanded && out->size == 0)
        return error_set(err, STATUS_INVALID_ARGUMENT, "%.200s is empty", text);
    return expanded;
}
