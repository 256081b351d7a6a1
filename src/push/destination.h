/* destination.h - what the lines of one channel have in common. It must outlive them. */
#pragma once

#include <curl/curl.h>

#include "base/buffer.h"
#include "push/identity.h"
#include "push/passage.h"
#include "push/trust.h"

struct destination {
    struct event_base *base;
    struct driver *driver;
    struct trust *trust;
    struct identity *identity; /* or NULL */
    struct passage_rules rules;

    CURLU *url;
    char *host, *target; /* of the URL, as a request has them */

    /* Both get the line's `owner`, and may free the line. */
    void (*on_done)(void *owner, const struct outcome *outcome);
    /* Each second that a line is idle; with NEVER, once it is of no more use and must be freed. */
    void (*on_idle)(void *owner, micros idle_for);

    /* A look-up takes a thread, so one dial makes it and the others share its result. */
    struct dial *looking_up;
    struct dial *awaiting_lookup;
};

void destination_set_url(struct destination *destination, const char *url);

/* Frees the URL and the identity. */
void destination_clear(struct destination *destination);
