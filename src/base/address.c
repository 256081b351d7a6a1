#include "base/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "base/check.h"
#include "base/text.h"

enum {
    ALL_BITS = 128,
    IPV4_BITS = 32,
    IPV4_OFFSET = 12,
};

static bool is_ipv4(const struct address *address)
{
    return IN6_IS_ADDR_V4MAPPED(&address->bits);
}

struct address address_of_ipv4(const void *bytes)
{
    struct address address = {.bits.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(address.bits.s6_addr + IPV4_OFFSET, bytes, sizeof(struct in_addr));
    return address;
}

bool address_parse(const char *text, struct address *out)
{
    struct in_addr ipv4;
    if (inet_pton(AF_INET, text, &ipv4) != 1)
        return inet_pton(AF_INET6, text, &out->bits) == 1;
    *out = address_of_ipv4(&ipv4);
    return true;
}

struct address address_of_socket(const struct sockaddr *socket_address)
{
    if (socket_address->sa_family == AF_INET)
        return address_of_ipv4(&((const struct sockaddr_in *)socket_address)->sin_addr);
    CHECK(socket_address->sa_family == AF_INET6);
    return (struct address){((const struct sockaddr_in6 *)socket_address)->sin6_addr};
}

void address_format_host(const struct address *address, char out[ADDRESS_HOST_SIZE])
{
    char text[INET6_ADDRSTRLEN];
    if (is_ipv4(address))
        inet_ntop(AF_INET, address->bits.s6_addr + IPV4_OFFSET, out, ADDRESS_HOST_SIZE);
    else if (inet_ntop(AF_INET6, &address->bits, text, sizeof text))
        snprintf(out, ADDRESS_HOST_SIZE, "[%s]", text);
}

/* Whether keeping only the range's prefix of `address` leaves the range's first address. */
static bool has_prefix(const struct address *address, const struct address_range *range)
{
    for (int i = 0; i < ALL_BITS / 8; i++) {
        int kept = MIN(MAX(range->prefix - 8 * i, 0), 8);
        if ((address->bits.s6_addr[i] & (0xff00 >> kept)) != range->first.bits.s6_addr[i])
            return false;
    }
    return true;
}

bool address_range_parse(const char *text, struct address_range *out, struct error *err)
{
    char first[INET6_ADDRSTRLEN];
    size_t size = strcspn(text, "/");
    snprintf(first, sizeof first, "%.*s", (int)MIN(size, sizeof first), text);
    if (size >= sizeof first || !address_parse(first, &out->first))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "must be an IP address or a range, such as 10.8.0.0/16 or fd00::/8");

    int width = strchr(first, ':') ? ALL_BITS : IPV4_BITS;
    uint64_t prefix = (uint64_t)width;
    if (text[size] && (!text_parse_decimal(text + size + 1, &prefix) || prefix > (uint64_t)width))
        return error_set(err, STATUS_INVALID_ARGUMENT, "must have a prefix length from 0 to %d",
                         width);
    out->prefix = ALL_BITS - width + (int)prefix;
    return has_prefix(&out->first, out) ||
           error_set(err, STATUS_INVALID_ARGUMENT,
                     "must be written with its first address: this one has bits past the prefix");
}

bool address_in_ranges(const struct address *address, const struct address_range *ranges,
                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_ipv4(address) == is_ipv4(&ranges[i].first) && has_prefix(address, &ranges[i]))
            return true;
    return false;
}
