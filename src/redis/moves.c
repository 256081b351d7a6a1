#include "redis/moves.h"

#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

static uint64_t bit_of(long slot)
{
    return UINT64_C(1) << slot % 64;
}

/* A node lists its own moves only, as "[SLOT-<-NODE]" and "[SLOT->-NODE]". */
void redis_moves_read(struct redis_moves *moves, const char *nodes)
{
    *moves = (struct redis_moves){0};
    for (char *at = strchr(nodes, '['); at; at = strchr(at, '[')) {
        long slot = strtol(at + 1, &at, 10);
        if (slot < 0 || slot >= REDIS_SLOTS)
            continue;
        if (strncmp(at, "-<-", 3) == 0)
            moves->arriving[slot / 64] |= bit_of(slot);
        else if (strncmp(at, "->-", 3) == 0)
            moves->leaving[slot / 64] |= bit_of(slot);
    }
}

void redis_moves_add(struct redis_moves *sum, const struct redis_moves *more)
{
    for (size_t i = 0; i < COUNT_OF(sum->arriving); i++) {
        sum->arriving[i] |= more->arriving[i];
        sum->leaving[i] |= more->leaving[i];
    }
}

static uint64_t torn_in(const struct redis_moves *sum, int word)
{
    return sum->arriving[word] & ~sum->leaving[word];
}

bool redis_moves_is_torn(const struct redis_moves *sum, int slot)
{
    return torn_in(sum, slot / 64) & bit_of(slot);
}

int redis_moves_first_torn(const struct redis_moves *sum)
{
    for (int word = 0; word < REDIS_SLOTS / 64; word++)
        if (torn_in(sum, word))
            return 64 * word + __builtin_ctzll(torn_in(sum, word));
    return -1;
}
