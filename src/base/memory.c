#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/check.h"

void *memory_zeroed(size_t count, size_t size)
{
    void *block = calloc(MAX(count, 1), MAX(size, 1));
    CHECK(block);
    return block;
}

void *memory_resize(void *block, size_t size)
{
    block = realloc(block, MAX(size, 1));
    CHECK(block);
    return block;
}

char *memory_text(const char *text)
{
    char *copy = strdup(text);
    CHECK(copy);
    return copy;
}

char *memory_printf(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    CHECK(vasprintf(&text, format, args) >= 0);
    va_end(args);
    return text;
}
