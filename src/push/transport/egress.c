#include "push/transport/egress.h"

#include "model/url.h"
#include "model/zone.h"

/* To a proxy on another machine, a loopback address would mean that machine. */
enum egress_way egress_way(const struct egress *egress, struct egress_class class, const char *url)
{
    if (!egress->proxy || (!egress->proxy_is_loopback && url_is_loopback(url)))
        return EGRESS_DIRECT;
    return class.guarded || class.confined ? EGRESS_PROXY_BY_ADDRESS : EGRESS_PROXY_BY_NAME;
}

static bool is_open(const struct egress *egress, const struct address *address, enum zone zone)
{
    return zone == ZONE_PUBLIC || (zone == ZONE_LOOPBACK && egress->opens_loopback) ||
           (zone == ZONE_PRIVATE && egress->opens_private) ||
           address_in_ranges(address, egress->allowed, egress->allowed_count);
}

/* The text leaves the address out, or a caller could read the internal DNS through :status. */
const char *egress_refusal(const struct egress *egress, struct egress_class class,
                           enum egress_way way, const struct address *address)
{
    enum zone zone = zone_of(address);
    if (class.guarded && !is_open(egress, address, zone))
        return "the address is not public, and egress.allow does not list it";
    if (class.confined && zone != ZONE_LOOPBACK && !(zone == ZONE_PRIVATE && egress->opens_private))
        return "plain http:// to this address needs delivery.allow_plaintext";
    if (way != EGRESS_DIRECT && zone == ZONE_LOOPBACK && !egress->proxy_is_loopback)
        return "the name leads to loopback, which egress.proxy cannot reach";
    return NULL;
}

bool egress_check_url(const struct egress *egress, const char *url, struct error *err)
{
    struct address addresses[URL_MAX_ADDRESSES];
    size_t count = url_addresses(url, addresses);
    const char *refusal = NULL;
    for (size_t i = 0; i < count; i++) {
        refusal = egress_refusal(egress, (struct egress_class){.guarded = true}, EGRESS_DIRECT,
                                 &addresses[i]);
        if (!refusal)
            break;
    }
    return !refusal ||
           error_set(err, STATUS_INVALID_ARGUMENT, "push_config.push_endpoint: %s", refusal);
}
