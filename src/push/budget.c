#include "push/budget.h"

#include <limits.h>

#include "base/macros.h"

static const struct tier {
    int most_held;
    int eighths_left; /* for the tiers before it */
} tiers[] = {{1, 0}, {8, 1}, {INT_MAX, 2}};

int budget_room(int total, int unused, int held)
{
    int room = 0;
    for (const struct tier *tier = tiers; tier < tiers + COUNT_OF(tiers); tier++) {
        int lead = unused - total / 8 * tier->eighths_left - held;
        /* Each one taken is one more held and one fewer free. */
        int allowed = MIN((lead + 1) / 2, tier->most_held - held);
        room = MAX(room, allowed);
    }
    return room;
}
