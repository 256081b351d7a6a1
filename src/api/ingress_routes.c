#include "api/ingress_routes.h"

#include <string.h>
#include <strings.h>

#define BASIC "Basic "

bool ingress_path_covers(const char *path, const char *target)
{
    size_t size = strlen(path);
    return strncmp(target, path, size) == 0 &&
           (!target[size] || target[size] == '/' || target[size] == '?');
}

const struct ingress_route *ingress_routes_find(const struct ingress_routes *routes,
                                                const char *target)
{
    const struct ingress_route *best = NULL;
    for (size_t i = 0; routes && i < routes->count; i++) {
        const struct ingress_route *route = &routes->list[i];
        if (ingress_path_covers(route->path, target) &&
            (!best || strlen(route->path) > strlen(best->path)))
            best = route;
    }
    return best;
}

static bool has_login(const struct ingress_route *route, const char *authorization)
{
    if (!authorization || strncasecmp(authorization, BASIC, strlen(BASIC)) != 0)
        return false;
    const char *login = authorization + strlen(BASIC);
    struct token_digest digest = token_digest(login + strspn(login, " "));
    bool found = false;
    for (size_t i = 0; i < route->login_count; i++)
        found |= token_digests_match(&route->logins[i], &digest);
    return found;
}

bool ingress_route_admits(const struct ingress_route *route, const char *address,
                          const char *authorization)
{
    struct address source;
    if (route->source_count > 0 &&
        !(address_parse(address, &source) &&
          address_in_ranges(&source, route->sources, route->source_count)))
        return false;
    if (route->login_count > 0)
        return has_login(route, authorization);
    return route->is_open || route->source_count > 0;
}
