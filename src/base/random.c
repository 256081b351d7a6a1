#include "base/random.h"

#include <openssl/rand.h>

#include "base/check.h"

uint64_t random_id(void)
{
    uint64_t id = 0;
    while (id == 0)
        CHECK(RAND_bytes((unsigned char *)&id, sizeof id) == 1);
    return id;
}

/* SplitMix64's constants. */
uint64_t random_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}
