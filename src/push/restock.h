/* restock.h - how much a pusher fetches ahead, and of which kind. */
#pragma once

#include "push/pusher_state.h"

/* Stock for a window that stands still would only go stale and be fetched again. */
bool restock_is_futile(struct pusher *pusher, micros now);

/* `halt` is why sending last stopped. Returns when to look again. */
micros restock(struct pusher *pusher, struct halt halt, micros now);
