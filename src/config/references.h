/* references.h - ${VAR} and ${file:PATH} in a value. `$${` stands for a literal `${`. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Fills the empty `out` with `text`, its references replaced; what they bring in is not expanded
 * again. Relative paths start from `folder`. An error names the reference, never its value. */
bool references_expand(const char *text, const char *folder, struct buffer *out, struct error *err);
