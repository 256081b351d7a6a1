/* target.h - the method, path and query with which a stored HTTP request is replayed.
 *
 * Any publisher can write them, and servers differ in how they decode and tidy a path. So a path
 * is never repaired: it is refused if any reading of it could climb out of the endpoint's. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

#define TARGET_METHODS "GET, POST, PUT, PATCH or DELETE"

/* The same method as static text, or NULL if it is not one of TARGET_METHODS. */
const char *target_method(const char *text, size_t size);

/* Both give why it cannot be replayed, as static text, or NULL if it can. */
const char *target_path_refusal(const char *path, size_t size);
const char *target_query_refusal(const char *query, size_t size);

/* Adds the endpoint's path, `path`, the endpoint's query and `query`. Returns NULL, or a refusal
 * as above; a query may not name a parameter that the endpoint's has. */
const char *target_join(const char *endpoint, const char *path, size_t path_size, const char *query,
                        size_t query_size, struct buffer *out);
