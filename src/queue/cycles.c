#include "queue/cycles.h"

#include "base/graph.h"

struct search {
    const struct edit *edit;
    struct graph graph; /* of topics by ID, with subscriptions' records as the labels */
};

static void add_route(void *arg, const Record *record)
{
    struct search *search = arg;
    const Subscription *subscription = record->subscription;
    if (!subscription || subscription->detached || !subscription->dead_letter_policy)
        return;
    const Record *topic =
        edit_find(search->edit, subscription->dead_letter_policy->dead_letter_topic);
    if (topic)
        graph_add_edge(&search->graph, &record->slot, sizeof record->slot, &topic->id,
                       sizeof topic->id, record);
}

bool cycles_check(const struct edit *edit, struct error *err)
{
    struct search search = {.edit = edit};
    edit_visit(edit, add_route, &search);
    const Record *culprit = graph_find_cycle(&search.graph);
    graph_clear(&search.graph);

    return !culprit ||
           error_set(err, STATUS_INVALID_ARGUMENT,
                     "Dead-letter topics would form a cycle, through %s and %s.", culprit->name,
                     culprit->subscription->dead_letter_policy->dead_letter_topic);
}
