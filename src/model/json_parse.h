/* json_parse.h - JSON text to nodes, in one pass.
 *
 * It is our own because json-c cost more than all the rest of a publish, and needed a pass of ours
 * before it all the same: it bounds no tree, and silently merges or cuts some keys. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "model/node.h"

/* The tree is in `arena`. Whether its text is UTF-8, and what its literals mean, is left to whoever
 * reads it. */
bool json_parse(const char *text, size_t size, struct node *root, struct arena *arena,
                struct error *err);
