/* line.h - one connection to an endpoint, dialled when needed, and the one POST that it carries.
 *
 * Each line has a libcurl connection pool to itself. libcurl walks a pool for every request, so
 * this keeps the cost of a POST level however many are in flight. It also makes connections exact
 * to count and to close, and no channel can inherit a connection that another dialled.
 *
 * libcurl would silently resend a POST whose reused connection closed. A line forbids that, since
 * the endpoint may have acted on it, and resends only when it is certain that it cannot have. */
#pragma once

#include <curl/curl.h>

#include "push/identity.h"
#include "push/outcome.h"
#include "push/passage.h"
#include "push/request.h"
#include "push/trust.h"

struct event_base;
struct driver;
struct line;

/* What the lines of one channel have in common. It must outlive them. */
struct endpoint {
    struct event_base *base;
    struct driver *driver;
    struct trust *trust;
    struct identity *identity; /* or NULL */
    struct passage_rules rules;
    CURLU *url; /* as text, libcurl would parse it for each request */

    /* Both get the line's `owner`, and may free the line. */
    void (*on_done)(void *owner, const struct outcome *outcome);
    /* Each second that a line is idle; with NEVER, once it is of no more use and must be freed. */
    void (*on_idle)(void *owner, micros idle_for);

    /* A look-up takes a thread, so one line makes it and the others share its result. */
    struct line *looking_up;
    struct line *awaiting_lookup;
};

struct line *line_new(struct endpoint *endpoint, void *owner);

/* Cancels its POST, with no callback. Lines that await its look-up must be freed with it. */
void line_free(struct line *line);

bool line_is_connected(const struct line *line);

/* For an idle line. Takes *request and clears it. */
void line_post(struct line *line, struct request *request, micros timeout);
