#include "queue/cycles.h"

#include <utlist.h>

struct node {
    uint64_t slot;
    struct edge *edges;
    enum {
        UNSEEN,
        ON_PATH,
        CLEARED
    } mark;
    struct node *came_from;
    UT_hash_handle hh;
};

struct edge {
    const Record *subscription;
    struct node *to;
    struct edge *next;
};

struct graph {
    const struct edit *edit;
    struct arena arena;
    struct node *nodes;
};

static struct node *node_of(struct graph *graph, uint64_t slot)
{
    struct node *node;
    HASH_FIND(hh, graph->nodes, &slot, sizeof slot, node);
    if (!node) {
        node = ARENA_NEW(&graph->arena, struct node);
        node->slot = slot;
        HASH_ADD(hh, graph->nodes, slot, sizeof slot, node);
    }
    return node;
}

static void add_edge(void *arg, const Record *record)
{
    struct graph *graph = arg;
    const Subscription *subscription = record->subscription;
    if (!subscription || subscription->detached || !subscription->dead_letter_policy)
        return;
    const Record *topic =
        edit_find(graph->edit, subscription->dead_letter_policy->dead_letter_topic);
    if (!topic)
        return;
    struct node *from = node_of(graph, record->slot);
    struct edge *edge = ARENA_NEW(&graph->arena, struct edge);
    *edge = (struct edge){.subscription = record, .to = node_of(graph, topic->id)};
    LL_PREPEND(from->edges, edge);
}

/* Returns a subscription that closes a cycle, or NULL. It uses up the edges that it follows. */
static const Record *search(struct node *node)
{
    while (node) {
        struct edge *edge = node->edges;
        node->mark = edge ? ON_PATH : CLEARED;
        if (!edge) {
            node = node->came_from;
            continue;
        }
        node->edges = edge->next;
        if (edge->to->mark == ON_PATH)
            return edge->subscription;
        if (edge->to->mark == UNSEEN) {
            edge->to->came_from = node;
            node = edge->to;
        }
    }
    return NULL;
}

bool cycles_check(const struct edit *edit, struct error *err)
{
    struct graph graph = {.edit = edit};
    edit_visit(edit, add_edge, &graph);

    const Record *culprit = NULL;
    for (struct node *node = graph.nodes; node && !culprit; node = node->hh.next)
        if (node->mark == UNSEEN)
            culprit = search(node);
    HASH_CLEAR(hh, graph.nodes);
    arena_clear(&graph.arena);

    return !culprit ||
           error_set(err, STATUS_INVALID_ARGUMENT,
                     "Dead-letter topics would form a cycle, through %s and %s.", culprit->name,
                     culprit->subscription->dead_letter_policy->dead_letter_topic);
}
