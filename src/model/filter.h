/* filter.h - a subscription's filter: which messages it wants, judged by their attributes.
 *
 *   expression = term {"AND" term} | term {"OR" term}
 *   term       = ["NOT" | "-"] atom
 *   atom       = "(" expression ")"
 *              | "attributes" ":" key
 *              | "attributes" "." key ("=" | "!=") string
 *              | "hasPrefix" "(" "attributes" "." key "," string ")"
 *   key        = [A-Za-z0-9_-]+ | string */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "model/resources.pb-c.h"

#define FILTER_MAX_SIZE 256
#define FILTER_MOST_TESTS (FILTER_MAX_SIZE / sizeof "attributes")

struct filter;

/* The result lives in `arena` and does not borrow `text`. Empty text matches every message. */
struct filter *filter_parse(const char *text, struct arena *arena, struct error *err);

bool filter_matches(const struct filter *filter, const PubsubMessage *message);

/* Lists attributes that every matching message has, and returns their count. They borrow from the
 * filter. */
size_t filter_requirements(const struct filter *filter, Attribute out[FILTER_MOST_TESTS]);

/* Whether it has no condition, so that messages need not be looked at. */
bool filter_is_empty(const struct filter *filter);
