/* files.h - the web console's pages, scripts and styles, which the build embeds in the binary. */
#pragma once

#include <stddef.h>

struct console_file {
    const char *path; /* relative to /console/ */
    const char *content_type;
    const char *bytes;
    size_t size;
};

/* Written by cmake/embed_console.cmake. The last has a NULL path. */
extern const struct console_file console_files[];

/* `path` is relative to /console/, and "" is the index. NULL if there is no such file. */
const struct console_file *console_find(const char *path);
