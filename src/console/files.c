#include "console/files.h"

#include <string.h>

const struct console_file *console_find(const char *path)
{
    const char *wanted = *path ? path : "index.html";
    for (const struct console_file *file = console_files; file->path; file++)
        if (strcmp(file->path, wanted) == 0)
            return file;
    return NULL;
}
