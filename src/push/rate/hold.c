#include "push/rate/hold.h"

#include <stdlib.h>

#include "base/macros.h"

static micros distance(const struct held *a, const struct held *b)
{
    return llabs(a->until - b->until);
}

static void join(struct held *group, struct held held)
{
    if (group->round != held.round) {
        group->round = held.round;
        group->fresh = 0;
        group->retries = 0;
    }
    group->slots += held.slots;
    group->fresh += held.fresh;
    group->retries += held.retries;
}

void hold_add(struct hold *hold, struct held held, micros tolerance)
{
    struct held *nearest = NULL;
    for (int i = 0; i < hold->count; i++) {
        if (!nearest || distance(&hold->groups[i], &held) < distance(nearest, &held))
            nearest = &hold->groups[i];
    }
    if (nearest && (hold->count == HOLD_GROUPS || distance(nearest, &held) <= tolerance))
        join(nearest, held);
    else
        hold->groups[hold->count++] = held;
    hold->slots += held.slots;
}

bool hold_release(struct hold *hold, micros now, struct held *released)
{
    for (int i = 0; i < hold->count; i++) {
        if (hold->groups[i].until <= now) {
            *released = hold->groups[i];
            hold->groups[i] = hold->groups[--hold->count];
            hold->slots -= released->slots;
            return true;
        }
    }
    return false;
}

micros hold_next(const struct hold *hold)
{
    micros next = NEVER;
    for (int i = 0; i < hold->count; i++)
        next = MIN(next, hold->groups[i].until);
    return next;
}
