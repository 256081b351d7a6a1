#include "config/files.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHUNK_SIZE (64 * KIB)

static bool refuse(int cause, struct error *err)
{
    return error_set(err, STATUS_INVALID_ARGUMENT, "cannot read the file: %s", strerror(cause));
}

bool files_read(const char *path, size_t limit, struct buffer *out, struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return refuse(errno, err);
    size_t total = 0, size;
    do {
        size = fread(buffer_reserve(out, CHUNK_SIZE), 1, CHUNK_SIZE, file);
        out->size += size;
        total += size;
    } while (size == CHUNK_SIZE && total <= limit);
    bool complete = !ferror(file) || refuse(errno, err);
    (void)fclose(file);
    if (total > limit)
        return error_set(err, STATUS_INVALID_ARGUMENT, "the file is larger than %zu %s",
                         limit / (limit < MIB ? KIB : MIB), limit < MIB ? "KiB" : "MiB");
    return complete;
}

char *files_resolve(const char *folder, const char *path, struct arena *arena)
{
    return path[0] == '/' ? arena_text(arena, path) : arena_printf(arena, "%s/%s", folder, path);
}

char *files_folder(const char *path, struct arena *arena, struct error *err)
{
    char folder[PATH_MAX];
    if (realpath(dirname(arena_text(arena, path)), folder))
        return arena_text(arena, folder);
    refuse(errno, err);
    return NULL;
}
