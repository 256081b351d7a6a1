/* zone.h - what kind of network an address belongs to. */
#pragma once

#include "base/address.h"

enum zone {
    ZONE_PUBLIC,
    ZONE_LOOPBACK,
    ZONE_PRIVATE,
    ZONE_SPECIAL, /* link-local, clouds' metadata services, multicast, tunnels, unassigned */
};

enum zone zone_of(const struct address *address);
