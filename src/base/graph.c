#include "base/graph.h"

#include <uthash.h>
#include <utlist.h>

struct graph_node {
    struct edge *edges;
    enum {
        UNSEEN,
        ON_PATH,
        CLEARED
    } mark;
    struct graph_node *came_from;
    UT_hash_handle hh;
};

struct edge {
    const void *label;
    struct graph_node *to;
    struct edge *next;
};

static struct graph_node *node_named(struct graph *graph, const void *name, size_t size)
{
    struct graph_node *node;
    HASH_FIND(hh, graph->nodes, name, size, node);
    if (!node) {
        node = ARENA_NEW(&graph->arena, struct graph_node);
        HASH_ADD_KEYPTR(hh, graph->nodes, name, size, node);
    }
    return node;
}

void graph_add_edge(struct graph *graph, const void *from, size_t from_size, const void *to,
                    size_t to_size, const void *label)
{
    struct graph_node *source = node_named(graph, from, from_size);
    struct edge *edge = ARENA_NEW(&graph->arena, struct edge);
    *edge = (struct edge){.label = label, .to = node_named(graph, to, to_size)};
    LL_PREPEND(source->edges, edge);
}

/* Depth first, without recursion, since a chain may be as long as the graph. */
static const void *search(struct graph_node *node)
{
    while (node) {
        const struct edge *edge = node->edges;
        node->mark = edge ? ON_PATH : CLEARED;
        if (!edge) {
            node = node->came_from;
            continue;
        }
        node->edges = edge->next;
        if (edge->to->mark == ON_PATH)
            return edge->label;
        if (edge->to->mark == UNSEEN) {
            edge->to->came_from = node;
            node = edge->to;
        }
    }
    return NULL;
}

const void *graph_find_cycle(struct graph *graph)
{
    const void *label = NULL;
    for (struct graph_node *node = graph->nodes; node && !label; node = node->hh.next)
        if (node->mark == UNSEEN)
            label = search(node);
    return label;
}

void graph_clear(struct graph *graph)
{
    HASH_CLEAR(hh, graph->nodes);
    arena_clear(&graph->arena);
}
