/* packing.h - the little-endian fields of Lua's `struct`, in which scripts take and return lists.
 * One packed argument costs Redis far less than many plain ones. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

void pack_byte(struct buffer *out, unsigned value);                 /* B */
void pack_word(struct buffer *out, uint32_t value);                 /* I4 or i4 */
void pack_number(struct buffer *out, int64_t value);                /* d */
void pack_text(struct buffer *out, const char *text);               /* Bc0, cut to 255 bytes */
void pack_decimal(struct buffer *out, uint64_t value);              /* Bc0 */
void pack_block(struct buffer *out, const void *data, size_t size); /* Hc0 */

/* Each read moves `at`, and must not pass `end`. */
struct unpacker {
    const char *at, *end;
};

unsigned unpack_byte(struct unpacker *in);
uint32_t unpack_word(struct unpacker *in);
int64_t unpack_number(struct unpacker *in);
const char *unpack_bytes(struct unpacker *in, size_t size);
