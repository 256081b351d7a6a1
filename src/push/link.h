/* link.h - one connection to an endpoint, dialled when needed, and the one POST that it carries.
 *
 * Each link has a libcurl connection pool to itself. libcurl walks a pool for every request, so
 * this keeps the cost of a POST level however many are in flight. It also makes connections exact
 * to count and to close, and no channel can inherit a connection that another dialled.
 *
 * libcurl would silently resend a POST whose reused connection closed. A link forbids that, since
 * the endpoint may have acted on it, and resends only when it is certain that it cannot have. */
#pragma once

#include "base/buffer.h"
#include "push/outcome.h"
#include "push/trust.h"

struct event_base;
struct driver;
struct link;

/* What the links of one channel have in common. It must outlive them. */
struct endpoint {
    struct event_base *base;
    struct driver *driver;
    struct trust *trust;
    char *url;

    /* Both get the link's `owner`, and may free the link. */
    void (*on_done)(void *owner, const struct outcome *outcome);
    /* Each second that a link is idle; with NEVER, once it is of no more use and must be freed. */
    void (*on_idle)(void *owner, micros idle_for);

    /* A look-up takes a thread, so one link makes it and the others share its result. */
    struct link *looking_up;
    struct link *awaiting_lookup;
};

struct link *link_new(struct endpoint *endpoint, void *owner);

/* Cancels its POST, with no callback. Links that await its look-up must be freed with it. */
void link_free(struct link *link);

bool link_is_connected(const struct link *link);

/* For an idle link. Takes *body and clears it. */
void link_post(struct link *link, struct buffer *body, micros timeout);
