/* cargo.h - the POSTs on one line, and the ways in which they leave it, in either version of HTTP.
 * None of these functions reports an outcome itself, so the line outlives every call. */
#pragma once

#include "push/transport/destination.h"
#include "push/transport/post.h"

/* Zeroed but for `destination` at first. */
struct cargo {
    struct destination *destination;
    struct post *waiting, *begun; /* the oldest first */
    int count;                    /* of both */
    int begun_count;
    size_t unwritten;      /* the size of the bodies that are not wholly written */
    struct post *returned; /* for the channel to place again */
};

void cargo_add(struct cargo *cargo, struct post *post);

/* Whether another POST may join, on a connection that carries `limit` at once. */
bool cargo_has_room(const struct cargo *cargo, int limit);

/* Begins the oldest one that waits, and returns it. */
struct post *cargo_begin(struct cargo *cargo);

void cargo_note_written(struct cargo *cargo, struct post *post);

void cargo_fail(struct cargo *cargo, struct post *post, struct outcome failure);

/* For one of which nothing was written in time. That is no attempt. */
void cargo_drop_late(struct cargo *cargo, struct post *post);

/* A final status counts, whatever became of the rest. Without one, the outcome is `otherwise`. */
void cargo_conclude(struct cargo *cargo, struct post *post, enum outcome_kind otherwise,
                    const char *detail);

/* The same when it is we who give up: then an ack of what we have not all written is void. */
void cargo_abandon(struct cargo *cargo, struct post *post, enum outcome_kind otherwise);

/* For a POST that the endpoint certainly did not act on. It goes again, unless it is late or too
 * often refused. A connection that merely ends, having done some work, is no refusal. */
void cargo_return(struct cargo *cargo, struct post *post, bool is_refusal);
