/* files.h - the configuration's own file, and those that it names. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Adds the whole file to `out`. An error gives the cause and not the path. */
bool files_read(const char *path, size_t limit, struct buffer *out, struct error *err);

/* `path` itself if it is absolute, or else the same under `folder`. */
char *files_resolve(const char *folder, const char *path, struct arena *arena);

/* The absolute path of the folder that holds `path`, or NULL. A link is not followed to its file's
 * folder, since mounted files are often links into one that gets replaced. */
char *files_folder(const char *path, struct arena *arena, struct error *err);
