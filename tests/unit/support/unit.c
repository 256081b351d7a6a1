#include "support/unit.h"

#include "base/random.h"

uint64_t seeded_next(uint64_t *seed)
{
    return random_mix(*seed += 0x9e3779b97f4a7c15);
}

uint64_t seeded_below(uint64_t *seed, uint64_t bound)
{
    return seeded_next(seed) % bound;
}

double seeded_fraction(uint64_t *seed)
{
    return (double)(seeded_next(seed) >> 11) * 0x1p-53;
}
