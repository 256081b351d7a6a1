/* line.h - one HTTP/1.1 connection to an endpoint, dialled when needed, and the one request that it
 * carries. A request is sent a second time only when it is certain that the first did not arrive.
 */
#pragma once

#include "push/destination.h"
#include "push/request.h"

struct line;

struct line *line_new(struct destination *destination, void *owner);

/* Cancels its POST, with no callback. Lines that await its look-up must be freed with it. */
void line_free(struct line *line);

bool line_is_connected(const struct line *line);

/* Whether the endpoint may have its request. */
bool line_has_sent(const struct line *line);

/* For an idle line. Takes *request and clears it. */
void line_post(struct line *line, struct request *request, micros timeout);
