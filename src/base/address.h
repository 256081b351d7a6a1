/* address.h - IP addresses, and ranges of them in CIDR notation.
 *
 * An IPv4 address and its IPv4-mapped IPv6 form are one and the same, as they are to a socket. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define ADDRESS_HOST_SIZE (INET6_ADDRSTRLEN + 2)

struct address {
    struct in6_addr bits;
};

struct address_range {
    struct address first;
    int prefix; /* of all 128 bits, so 104 for 10.0.0.0/8 */
};

/* Reads a dotted quad, or IPv6 without brackets. */
bool address_parse(const char *text, struct address *out);

/* `socket_address` is AF_INET or AF_INET6. */
struct address address_of_socket(const struct sockaddr *socket_address);

/* From four bytes in network order. */
struct address address_of_ipv4(const void *bytes);

/* Writes it as a URL's host: IPv6 goes in brackets. */
void address_format_host(const struct address *address, char out[ADDRESS_HOST_SIZE]);

/* Reads "10.8.0.0/16", "fd00::/8" or a single address. An error does not repeat `text`. */
bool address_range_parse(const char *text, struct address_range *out, struct error *err);

/* No IPv6 range, not even ::/0, holds an IPv4 address. */
bool address_in_ranges(const struct address *address, const struct address_range *ranges,
                       size_t count);
