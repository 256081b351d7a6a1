/* printable.h - other people's bytes, in a form that cannot command a terminal.
 *
 * Control characters, those that reorder a line, and bytes that are not UTF-8 are escaped. */
#pragma once

#include "base/buffer.h"

/* As one line, with escapes such as \n, \x1b and \u202e. */
void printable_add(struct buffer *out, const void *data, size_t size);
void printable_add_text(struct buffer *out, const char *text);

/* JSON text, with the same meaning. */
void printable_add_json(struct buffer *out, const char *json);
