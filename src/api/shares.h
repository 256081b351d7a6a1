/* shares.h - divides a worker's memory for requests among those who send them. Pure.
 *
 * A party, such as a principal, may take all of SHARES_POOL while nobody else wants it. Once that
 * is full, each may still have an equal part of it, out of a reserve as large again. */
#pragma once

#include "base/error.h"

#define SHARES_POOL (64 * MIB)

/* A zeroed struct is empty. */
struct shares {
    struct share *list; /* of the parties that have calls */
    size_t count, held;
};

/* For one more call of the party, until shares_leave(). Copies `party`. */
struct share *shares_join(struct shares *shares, const char *party);
void shares_leave(struct shares *shares, struct share *share);

/* A call that held `before` bytes now holds `after`. */
void shares_charge(struct shares *shares, struct share *share, size_t before, size_t after);

/* Whether the party may have `size` more bytes. */
bool shares_admit(const struct shares *shares, const char *party, size_t size, struct error *err);
