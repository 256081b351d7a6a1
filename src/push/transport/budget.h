/* budget.h - how a worker's connections are shared, so that endpoints that hang cannot have all.
 *
 * A channel may take another only while it holds fewer than remain free. By that rule alone, a
 * dozen channels that hang in turn would halve the rest down to nothing, so an eighth is kept for
 * channels that hold few, and five more (up to 1,024) for those that hold none. */
#pragma once

/* How many more a channel that has `held` may take, when `unused` of `total` are free. */
int budget_room(int total, int unused, int held);
