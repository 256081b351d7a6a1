/* page.h - one page of a list of resources, in the order of their names. A page's token names its
 * last resource, so creating or deleting others between pages skips and repeats nothing. */
#pragma once

#include "api/api.h"

struct page {
    const struct resource **resources; /* valid in this turn of the loop */
    size_t count;
    char *next_token;
};

/* Of the project's or, with `topic`, that topic's resources, as the call's ListRequest asks.
 * Returns false if it has failed the call. */
bool page_select(struct call *call, enum kind kind, const struct resource *topic,
                 struct page *page);

/* Applies the default and the greatest size. Returns false if it has failed the call. */
bool page_check_size(struct call *call, int32_t *size);

void page_refuse_token(struct call *call);
