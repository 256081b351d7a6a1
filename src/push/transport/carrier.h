/* carrier.h - what speaks one version of HTTP over one connection. It frames requests and replies;
 * the line does the rest. */
#pragma once

#include "push/transport/cargo.h"
#include "push/transport/link.h"

/* Only ever moves down this list. */
enum carrier_state {
    CARRIER_GREETING, /* its limit is not known yet */
    CARRIER_OPEN,
    CARRIER_DRAINING, /* it begins no more POSTs */
    CARRIER_BROKEN,
};

struct carrier {
    const struct carrier_methods *methods;
    struct link *link;
    struct cargo *cargo;
    enum carrier_state state;
    int limit;       /* of POSTs at once */
    bool has_served; /* the endpoint has taken some POST on this connection */
};

struct carrier_methods {
    void (*begin)(struct carrier *carrier, struct post *post);
    /* Writes all that the socket takes. */
    void (*write)(struct carrier *carrier);
    void (*read)(struct carrier *carrier, const char *data, size_t size);
    /* The POST has begun, and is about to be given up. */
    void (*cancel)(struct carrier *carrier, struct post *post);
    /* About once a second. May be NULL. */
    void (*tick)(struct carrier *carrier, micros now);
    /* Touches no POST. */
    void (*free)(struct carrier *carrier);
};
