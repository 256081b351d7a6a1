#include "base/arena.h"

#include <sanitizer/asan_interface.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/check.h"
#include "base/memory.h"

enum {
    SMALLEST_BLOCK = 960,
    LARGEST_SHARED_BLOCK = 64 * 1024,
};

struct arena_block {
    struct arena_block *next;
    size_t used, capacity;
    alignas(max_align_t) char bytes[];
};

static struct arena_block *add_block(struct arena *arena, size_t needed)
{
    size_t usual = MIN(MAX(arena->allocated, SMALLEST_BLOCK), LARGEST_SHARED_BLOCK);
    size_t capacity = MAX(needed, usual);
    struct arena_block *block = memory_resize(NULL, sizeof *block + capacity);
    ASAN_POISON_MEMORY_REGION(block->bytes, capacity);

    /* A block that one object fills goes second, so that the first one's room is still used. */
    struct arena_block **link =
        needed >= usual && arena->blocks ? &arena->blocks->next : &arena->blocks;
    block->next = *link;
    block->used = 0;
    block->capacity = capacity;
    *link = block;
    return block;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size_t padded = roundup(size, alignof(max_align_t));
    struct arena_block *block = arena->blocks;
    if (!block || block->capacity - block->used < padded)
        block = add_block(arena, padded);
    void *start = block->bytes + block->used;
    block->used += padded;
    arena->allocated += padded;
    ASAN_UNPOISON_MEMORY_REGION(start, size);
    return start;
}

void *arena_zeroed(struct arena *arena, size_t size)
{
    return memset(arena_alloc(arena, size), 0, size);
}

char *arena_copy(struct arena *arena, const void *data, size_t size)
{
    char *copy = arena_alloc(arena, size + 1);
    if (size > 0)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

char *arena_text(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    CHECK(length >= 0);
    char *copy = arena_copy(arena, text, (size_t)length);
    free(text);
    return copy;
}

void arena_clear(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (struct arena){0};
}
