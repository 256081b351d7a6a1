/* space.h - the policy for the embedded server's disk. No I/O.
 *
 * A Redis that syncs every write exits when the disk is full, and its append-only file shrinks
 * only by a rewrite, which first needs room for a whole copy of the data. So publishes stop while
 * that copy and a margin still fit. The margin takes the publishes already admitted, and what
 * draining the backlog appends.
 *
 * Rewrites are decided here too. Redis's own rule would copy a growing backlog again and again,
 * would not notice that a backlog has gone, and would start a rewrite that cannot fit. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* In bytes. */
struct space {
    int64_t disk_size;
    int64_t disk_free;      /* with the file of a rewrite in progress counted as free */
    int64_t data_size;      /* Redis's memory, which bounds the size of a rewritten file */
    int64_t file_size;      /* of the append-only file */
    int64_t rewritten_size; /* of that file after its last rewrite */
};

/* The free space below which publishes are refused. */
int64_t space_needed(const struct space *space);

bool space_has_room(const struct space *space);
bool space_wants_rewrite(const struct space *space);

/* Whether all writes must wait for a rewrite in progress, lest they take the room it needs. */
bool space_is_critical(const struct space *space);

/* How long the answers above can be trusted. */
micros space_check_interval(const struct space *space);
