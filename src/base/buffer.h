/* buffer.h - contiguous bytes that grow at the end. */
#pragma once

#include "base/macros.h"

/* A zeroed struct is an empty buffer. The bytes are not NUL-terminated: see buffer_text(). */
struct buffer {
    char *data;
    size_t size, capacity;
};

/* Returns room for `size` more bytes. The caller adds what it wrote to buffer->size. */
char *buffer_reserve(struct buffer *buffer, size_t size);

void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* The contents with a NUL after them, valid until the next change. */
const char *buffer_text(struct buffer *buffer);

/* Frees the bytes, and leaves it empty. */
void buffer_clear(struct buffer *buffer);
