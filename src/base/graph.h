/* graph.h - a directed graph, to be searched once for a cycle. */
#pragma once

#include "base/arena.h"

/* A zeroed struct is an empty graph. */
struct graph {
    struct arena arena;
    struct graph_node *nodes;
};

/* A node is named by any bytes. Borrows them, and `label`, which is not NULL. */
void graph_add_edge(struct graph *graph, const void *from, size_t from_size, const void *to,
                    size_t to_size, const void *label);

/* The label of an edge that closes a cycle, or NULL. It uses the edges up. */
const void *graph_find_cycle(struct graph *graph);

void graph_clear(struct graph *graph);
