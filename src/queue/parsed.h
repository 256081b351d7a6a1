/* parsed.h - the catalog's records, each parsed once for all workers. They never change, and a copy
 * for each worker would make a large catalog's memory grow with the cores. Any thread may call. */
#pragma once

#include "base/error.h"
#include "queue/stored.pb-c.h"

struct parsed {
    const Record *record;
    const struct filter *filter; /* a subscription's */
};

/* From a record's stored bytes. NULL if they cannot be read. */
const struct parsed *parsed_hold(const void *data, size_t size, struct error *err);

void parsed_release(const struct parsed *parsed);
