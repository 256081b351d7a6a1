/* random.h - unguessable numbers, and a mixer for spreading guessable ones. */
#pragma once

#include <stdint.h>

/* Never 0, which stands for "none" in IDs and tokens. */
uint64_t random_id(void);

/* A bijection whose every output bit depends on every input bit. */
uint64_t random_mix(uint64_t value);
