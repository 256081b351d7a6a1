/* line.h - one connection to an endpoint, made when needed and renewed now and then, and the
 * deadlines of the POSTs on it. A line reports to its destination, never inside a line_ call. */
#pragma once

#include "push/transport/destination.h"
#include "push/transport/post.h"

struct line;

struct line *line_new(struct destination *destination, void *owner);

/* Forgets its POSTs. Lines that await its look-up must be freed with it. */
void line_free(struct line *line);

/* Whether it neither has a connection nor is about to. */
bool line_is_down(const struct line *line);

bool line_is_empty(const struct line *line);
bool line_has_room(const struct line *line);

/* For a line that is empty: for how long, in whole seconds. */
micros line_idle_for(const struct line *line);

/* Borrows `post` until it is done or returned. */
void line_post(struct line *line, struct post *post);
