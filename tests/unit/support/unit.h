/* unit.h - cmocka, the headers that it wants first, and seeded random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The next number of the sequence that *seed names. */
uint64_t seeded_next(uint64_t *seed);

/* Uniform in [0, bound). */
uint64_t seeded_below(uint64_t *seed, uint64_t bound);

/* Uniform in [0, 1). */
double seeded_fraction(uint64_t *seed);
