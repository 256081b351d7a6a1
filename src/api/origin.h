/* origin.h - keeps web pages from driving a gateway that trusts whoever reaches its loopback port.
 *
 * A page can send requests across sites, which the browser labels, or point its own name at
 * 127.0.0.1, which shows in the Host header. */
#pragma once

#include "base/error.h"

/* Starts zeroed. Clients repeat one Host, so the last good one is remembered. */
struct origin_guard {
    char good_host[64];
    bool takes_any_host; /* for a gateway that is reached by other names, and so is open to
                            rebinding */
};

/* Judges the Host, Origin and Sec-Fetch-Site headers, each NULL if absent. */
bool origin_check(struct origin_guard *guard, const char *host, const char *origin,
                  const char *fetch_site, struct error *err);
