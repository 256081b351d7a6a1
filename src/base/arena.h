/* arena.h - memory for things that share a lifetime, freed in one step. */
#pragma once

#include "base/macros.h"

/* A zeroed struct is an empty arena. */
struct arena {
    struct arena_block *blocks;
    size_t allocated; /* bytes handed out */
};

#define ARENA_ARRAY(arena, type, count) ((type *)arena_zeroed(arena, (count) * sizeof(type)))
#define ARENA_NEW(arena, type) ARENA_ARRAY(arena, type, 1)

void *arena_alloc(struct arena *arena, size_t size);
void *arena_zeroed(struct arena *arena, size_t size);

/* Copies `size` bytes and puts a NUL after them. */
char *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_text(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* Frees all that it handed out, and leaves it empty. */
void arena_clear(struct arena *arena);
