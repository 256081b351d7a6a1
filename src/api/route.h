/* route.h - finds the method that a request names, and reads the rest of its URL. */
#pragma once

#include "api/method.h"
#include "base/arena.h"
#include "base/error.h"

/* `path` is the `size` bytes between "/v1/" and the query, still escaped. Sets *name_size to how
 * many of them name the resource. NULL if no row matches. */
const struct method *route_find_rest(const struct method *methods, const char *verb,
                                     const char *path, size_t size, size_t *name_size);

/* `path` is "/service/name". NULL if no row matches. */
const struct method *route_find_grpc(const struct method *methods, const char *path);

/* A resource's name from its part of a path.
 *
 * An ID may hold '%' and '+', and some clients send them bare. So only the escapes that a legal
 * name can need are undone: "caf%C3%A9" is an ID as it stands. */
char *route_unescape_name(const char *text, size_t size, struct arena *arena);

/* Takes the next key and value from a query, unescaped, and moves *query past them. */
bool route_take_parameter(const char **query, char **key, char **value, struct arena *arena,
                          struct error *err);
