#include "config/listen.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool parse_port(const char *text, in_port_t *out)
{
    unsigned long port = strtoul(text, NULL, 10);
    *out = htons((uint16_t)port);
    return text[0] && !text[strspn(text, "0123456789")] && port <= UINT16_MAX;
}

bool listen_parse(const char *text, struct sockaddr_storage *address, socklen_t *size)
{
    char host[INET6_ADDRSTRLEN + 2];
    const char *colon = strrchr(text, ':');
    in_port_t port;
    if (!colon || (size_t)(colon - text) >= sizeof host || !parse_port(colon + 1, &port))
        return false;
    int length = snprintf(host, sizeof host, "%.*s", (int)(colon - text), text);

    if (host[0] == '[' && host[length - 1] == ']') {
        struct sockaddr_in6 *ipv6 = (struct sockaddr_in6 *)address;
        *ipv6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = port};
        *size = sizeof *ipv6;
        host[length - 1] = '\0';
        return inet_pton(AF_INET6, host + 1, &ipv6->sin6_addr) == 1;
    }
    struct sockaddr_in *ipv4 = (struct sockaddr_in *)address;
    *ipv4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
    *size = sizeof *ipv4;
    return inet_pton(AF_INET, strcmp(host, "localhost") == 0 ? "127.0.0.1" : host,
                     &ipv4->sin_addr) == 1;
}

bool listen_is_loopback(const struct sockaddr_storage *address)
{
    if (address->ss_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    in_addr_t ipv4 = ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
    return ipv4 >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}
