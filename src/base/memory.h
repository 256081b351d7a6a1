/* memory.h - allocation that cannot fail.
 *
 * Every input is bounded and all state is in Redis, so running out of memory ends the process.
 * Release the results with free(). */
#pragma once

#include <stdlib.h>

#include "base/macros.h"

#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))

void *memory_zeroed(size_t count, size_t size);
void *memory_resize(void *block, size_t size);
char *memory_text(const char *text);
char *memory_printf(const char *format, ...) PRINTF_LIKE(1, 2);
