/* references.h - ${VAR} and ${file:PATH} in a value. `$${` stands for a literal `${`. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Where a value came from. */
struct expansion {
    const char *written;
    const char *values; /* of its references, each with a NUL after it */
    size_t values_size;
};

/* Fills the empty `out` with `text`, its references replaced; what they bring in is not expanded
 * again, and is also listed in `values`. Relative paths start from `folder`. An error names the
 * reference, never its value. */
bool references_expand(const char *text, const char *folder, struct buffer *out,
                       struct buffer *values, struct error *err);
