/* declare.h - bringing the catalog into line with a configuration file, in one edit. */
#pragma once

#include "queue/edit.h"

struct declaration {
    Topic *const *topics;
    size_t topic_count;
    Subscription *const *subscriptions;
    size_t subscription_count;
};

/* Creates and updates what is declared. What an earlier file declared and this one does not is
 * left as it is, for the API to change or delete. */
bool declare_all(struct edit *edit, const struct declaration *declared, struct error *err);

/* Logs each resource that was left so. */
void declare_report_leftovers(const struct catalog *catalog);
