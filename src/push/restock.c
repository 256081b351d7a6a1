#include "push/restock.h"

#include <math.h>

/* The stock is filled with about what was sent in this much time, within these bounds. Each fetch
 * has a fixed cost in Redis, which a slow subscription too must spread over many messages. */
#define LOOKAHEAD SECOND /* half of PARCEL_STALE */
#define LEAST_AHEAD 2
#define MOST_AHEAD LEASE_MOST_MESSAGES

static bool admits_fresh(struct pusher *pusher, micros now)
{
    return !pusher->endpoint ||
           window_admits(&pusher->endpoint->window, (struct window_message){.attempt = 1}, now);
}

bool restock_is_futile(struct pusher *pusher, micros now)
{
    return pusher->feed.count == 0 && now >= pusher->feed.more_at &&
           now - pusher->launched_at >= PARCEL_STALE && !admits_fresh(pusher, now);
}

static bool is_proven(const struct pusher *pusher, micros now)
{
    const struct parcel *oldest = pusher->ledger.in_flight;
    return pusher->answered_at > 0 &&
           (!oldest || now - MAX(pusher->answered_at, oldest->sent_at) < PARCEL_STALE);
}

/* Enough to send while the next fetch is under way. */
static size_t low_water(const struct pusher *pusher, size_t ahead)
{
    return MIN(ahead / 2, (size_t)(pusher->recently_sent / 4) + 1);
}

micros restock(struct pusher *pusher, struct halt halt, micros now)
{
    struct feed *feed = &pusher->feed;
    pusher->recently_sent *= exp((double)(pusher->counted_at - now) / LOOKAHEAD);
    pusher->counted_at = now;
    feed->is_proven = is_proven(pusher, now);

    /* The window may take a fresh message where it holds the retries back. */
    bool misses_fresh = !feed->fresh && feed->may_have_fresh && admits_fresh(pusher, now);
    if (pusher->preference == WINDOW_NEWEST_FRESH_FIRST)
        return feed->fresh || (feed->count >= LEAST_AHEAD && !misses_fresh)
                   ? NEVER
                   : feed_fetch(feed, LEASE_NEWEST_FIRST, 1, now);

    size_t ahead = (size_t)MIN(MAX(pusher->recently_sent, LEAST_AHEAD), MOST_AHEAD), vacant = 0;
    const struct window *window = pusher->endpoint ? &pusher->endpoint->window : NULL;
    if (window && halt.limit == LIMIT__NOTHING_TO_SEND)
        vacant = (size_t)MAX(window_size(window) - window_in_flight(window), 0);

    bool retries_first = pusher->preference == WINDOW_RETRIES_FIRST;
    if (feed->count <= low_water(pusher, ahead))
        return feed_fetch(feed, retries_first ? LEASE_RETRIES_FIRST : LEASE_OLDEST_FIRST,
                          vacant + ahead - feed->count, now);
    if (misses_fresh || (!feed->fresh && feed->count <= ahead))
        return feed_fetch(feed, LEASE_OLDEST_FIRST, ahead, now);
    return NEVER;
}
