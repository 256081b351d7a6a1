/* scratch.h - the emulator's folder, which lasts as long as the process. */
#pragma once

#include "base/error.h"

/* Makes it, under $TMPDIR or /tmp. NULL on failure. */
char *scratch_new(struct error *err);

/* Removes it with all that it holds, and frees `path`. Accepts NULL. */
void scratch_free(char *path);
