/* spelling.h - which known word a mistyped one was meant to be. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Set `typed` and leave the rest zeroed. It borrows every word. */
struct spelling {
    const char *typed;
    const char *meant; /* the likeliest so far, or NULL */
    size_t distance;
};

/* Considers a word in lower case. True if it is the likeliest so far. */
bool spelling_offer(struct spelling *spelling, const char *known);
