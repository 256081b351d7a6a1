/* hold.h - window slots that failed POSTs keep for a while. Those that end at nearly the same time
 * share a group, so any number fit in a fixed space. Zeroed, it holds nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

#define HOLD_GROUPS 8

struct held {
    micros until;
    int slots;
    uint32_t round; /* which has yet to count these failures among the slots: */
    int fresh;
    int retries;
};

struct hold {
    struct held groups[HOLD_GROUPS];
    int count;
    int slots;
};

/* Joins the nearest group if that ends within `tolerance`, or if there is no room for another. */
void hold_add(struct hold *hold, struct held held, micros tolerance);

/* Takes out one group whose time is over. False if there is none. */
bool hold_release(struct hold *hold, micros now, struct held *released);

/* When the first group ends, or NEVER. */
micros hold_next(const struct hold *hold);
