/* egress.h - which addresses a push may reach, and by what way. Pure policy.
 *
 * The rules judge the address that is about to be dialled, never a name, so neither a spelling nor
 * a DNS record that changes can get past them. */
#pragma once

#include "base/address.h"

/* Immutable, and shared by all threads. */
struct egress {
    const struct address_range *allowed;
    size_t allowed_count;
    bool opens_loopback;
    bool opens_private; /* to plain HTTP as well */
    const char *proxy;  /* or NULL. May hold a password. */
    bool proxy_is_loopback;
};

/* What is asked of an endpoint's addresses. With neither, any address will do. */
struct egress_class {
    bool guarded;  /* it was set through the API */
    bool confined; /* it is plain HTTP, without delivery.allow_plaintext */
};

enum egress_way {
    EGRESS_DIRECT,
    EGRESS_PROXY_BY_NAME,    /* the proxy looks the host up */
    EGRESS_PROXY_BY_ADDRESS, /* the proxy is given an address that has been judged */
};

enum egress_way egress_way(const struct egress *egress, struct egress_class class, const char *url);

/* Why the address may not be reached that way, as static text; or NULL if it may. */
const char *egress_refusal(const struct egress *egress, struct egress_class class,
                           enum egress_way way, const struct address *address);

/* For an endpoint set through the API: refuses one whose URL alone shows that it is forbidden.
 * Other names pass, to be judged on each connection, as does the "" of a pull subscription. */
bool egress_check_url(const struct egress *egress, const char *url, struct error *err);
