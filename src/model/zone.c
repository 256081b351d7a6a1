#include "model/zone.h"

#include "base/check.h"

/* IANA's special-purpose registries, and multicast. The first match decides. */
static const struct {
    const char *range;
    enum zone zone;
} zones[] = {
    /* Clouds' metadata and host services that are not link-local. */
    {"100.100.100.200", ZONE_SPECIAL},
    {"168.63.129.16", ZONE_SPECIAL},
    {"fd00:ec2::/32", ZONE_SPECIAL},
    {"fd20:ce::254", ZONE_SPECIAL},

    {"127.0.0.0/8", ZONE_LOOPBACK},
    {"10.0.0.0/8", ZONE_PRIVATE},
    {"100.64.0.0/10", ZONE_PRIVATE},
    {"172.16.0.0/12", ZONE_PRIVATE},
    {"192.168.0.0/16", ZONE_PRIVATE},
    {"0.0.0.0/8", ZONE_SPECIAL},       /* "this network"; dialling 0.0.0.0 reaches this machine */
    {"169.254.0.0/16", ZONE_SPECIAL},  /* link-local */
    {"192.0.0.0/24", ZONE_SPECIAL},    /* protocol assignments */
    {"192.0.2.0/24", ZONE_SPECIAL},    /* documentation */
    {"192.31.196.0/24", ZONE_SPECIAL}, /* AS112 */
    {"192.52.193.0/24", ZONE_SPECIAL}, /* multicast tunnels */
    {"192.88.99.0/24", ZONE_SPECIAL},  /* 6to4 relays */
    {"192.175.48.0/24", ZONE_SPECIAL}, /* AS112 */
    {"198.18.0.0/15", ZONE_SPECIAL},   /* benchmarking */
    {"198.51.100.0/24", ZONE_SPECIAL}, /* documentation */
    {"203.0.113.0/24", ZONE_SPECIAL},  /* documentation */
    {"224.0.0.0/3", ZONE_SPECIAL},     /* multicast, reserved, broadcast */
    {"0.0.0.0/0", ZONE_PUBLIC},

    {"::1", ZONE_LOOPBACK},
    {"fc00::/7", ZONE_PRIVATE},
    {"2001::/23", ZONE_SPECIAL},         /* protocol assignments, Teredo among them */
    {"2001:db8::/32", ZONE_SPECIAL},     /* documentation */
    {"2002::/16", ZONE_SPECIAL},         /* 6to4 */
    {"2620:4f:8000::/48", ZONE_SPECIAL}, /* AS112 */
    {"3fff::/20", ZONE_SPECIAL},         /* documentation */
    {"2000::/3", ZONE_PUBLIC},           /* all other IPv6 is special or unassigned */
};

static bool is_in(const struct address *address, const char *text)
{
    struct address_range range;
    struct error err;
    CHECK(address_range_parse(text, &range, &err));
    return address_in_ranges(address, &range, 1);
}

static enum zone look_up(const struct address *address)
{
    for (size_t i = 0; i < COUNT_OF(zones); i++)
        if (is_in(address, zones[i].range))
            return zones[i].zone;
    return ZONE_SPECIAL;
}

enum zone zone_of(const struct address *address)
{
    if (!is_in(address, "64:ff9b::/96"))
        return look_up(address);
    /* NAT64 is how an IPv6-only network reaches public IPv4. Any other address would be the
     * translator's own loopback or neighbour, not ours. */
    struct address carried = address_of_ipv4(&address->bits.s6_addr32[3]);
    return look_up(&carried) == ZONE_PUBLIC ? ZONE_PUBLIC : ZONE_SPECIAL;
}
