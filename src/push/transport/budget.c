#include "push/transport/budget.h"

#include <limits.h>

#include "base/macros.h"

#define MOST_KEPT_FOR_FIRSTS 1024
#define FEW 8

int budget_room(int total, int unused, int held)
{
    int for_firsts = MIN(total / 8 * 5, MOST_KEPT_FOR_FIRSTS);
    const struct {
        int most_held, kept_for_others;
    } tiers[] = {{1, 0}, {FEW, for_firsts}, {INT_MAX, for_firsts + total / 8}};

    int room = 0;
    for (size_t i = 0; i < COUNT_OF(tiers); i++) {
        int lead = unused - tiers[i].kept_for_others - held;
        /* Each one taken is one more held and one fewer free. */
        room = MAX(room, MIN((lead + 1) / 2, tiers[i].most_held - held));
    }
    return room;
}
