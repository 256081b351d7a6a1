#include "redis/space.h"

#include <stdlib.h>

#include "base/macros.h"

#define LARGEST_MARGIN ((int64_t)(256 * MIB))

/* Below this, dead records are not worth a fork, and replay in about a second. */
#define TOLERATED_WASTE ((int64_t)(128 * MIB))

/* Redis appends at most about 1 GB a second, and each byte also adds to what a rewrite needs. */
#define FASTEST_BYTES_PER_MICROSECOND 2000

#define SHORTEST_INTERVAL (5 * MILLISECOND)
#define LONGEST_INTERVAL SECOND

static int64_t margin(const struct space *space)
{
    return MIN(space->disk_size / 4, LARGEST_MARGIN);
}

int64_t space_needed(const struct space *space)
{
    return space->data_size + margin(space);
}

static int64_t headroom(const struct space *space)
{
    return space->disk_free - space_needed(space);
}

bool space_has_room(const struct space *space)
{
    return headroom(space) > 0;
}

bool space_wants_rewrite(const struct space *space)
{
    int64_t sliver = margin(space) / 8;
    if (space->disk_free < space->data_size + sliver / 2)
        return false;

    int64_t waste = space->file_size - space->data_size; /* at least */
    if (!space_has_room(space))
        /* Memory can overstate the data and so hide waste, which growth then gives away. */
        return waste > sliver || space->file_size - space->rewritten_size > sliver;
    if (headroom(space) < margin(space))
        return waste > MAX(space->data_size / 4, sliver);
    return waste > MAX(space->data_size, TOLERATED_WASTE);
}

bool space_is_critical(const struct space *space)
{
    return space->disk_free < space->data_size + margin(space) / 2;
}

micros space_check_interval(const struct space *space)
{
    int64_t to_next_limit =
        space_has_room(space) ? headroom(space) : space->disk_free - space->data_size;
    micros interval = llabs(to_next_limit) / FASTEST_BYTES_PER_MICROSECOND;
    return MIN(MAX(interval, SHORTEST_INTERVAL), LONGEST_INTERVAL);
}
