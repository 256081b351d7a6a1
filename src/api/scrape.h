/* scrape.h - GET /metrics.
 *
 * A gateway shows its own counts of every resource. What Redis holds it shows only for its share
 * of the subscriptions, so a sum over the fleet has each once. The work is done in slices, between
 * which the worker goes on delivering. */
#pragma once

#include "api/served.h"

void scrape_open(struct served_pool *pool, struct exchange *exchange);
