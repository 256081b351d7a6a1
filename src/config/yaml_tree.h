/* yaml_tree.h - YAML text to a tree of nodes, with aliases, merge keys and references resolved. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "model/node.h"

/* `text` has a NUL after it. The tree lives in `arena`; an empty document gives a null node.
 * References to files start from `folder`. On failure *line says where. */
bool yaml_tree_read(const char *text, size_t size, const char *folder, struct arena *arena,
                    struct node *root, int *line, struct error *err);
