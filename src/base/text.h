/* text.h - users' bytes, numbers and times as text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/clock.h"

/* The length of the longest prefix that is well-formed UTF-8. */
size_t utf8_valid_prefix(const void *data, size_t size);

/* Writes a code point as UTF-8, and returns its size: 1 to 4 bytes. */
size_t utf8_write(void *to, uint32_t point);

/* Adds a quoted JSON string. Bytes that are not UTF-8 become U+FFFD. */
void text_add_json(struct buffer *out, const void *data, size_t size);

/* Adds standard, padded base64. */
void text_add_base64(struct buffer *out, const void *data, size_t size);

void text_add_decimal(struct buffer *out, uint64_t number);
char *text_decimal(uint64_t number, struct arena *arena);

/* Reads all of `text` as a number with no sign or spaces. */
bool text_parse_decimal(const char *text, uint64_t *out);

/* Adds RFC 3339 in UTC, with 0, 3 or 6 decimals. */
void text_add_time(struct buffer *out, micros since_1970);
