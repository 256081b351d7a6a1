#include "api/router.h"

#include "api/access.h"
#include "api/api.h"
#include "api/grpc.h"
#include "api/ingress.h"
#include "api/origin.h"
#include "api/rest.h"
#include "api/scrape.h"
#include "api/site.h"
#include "api/tally.h"
#include "base/memory.h"
#include "push/credentials/credentials.h"

struct router {
    struct router_options options;
    struct served_pool pool;
    struct origin_guard guard;
    bool draining;
};

struct router *router_new(struct event_base *base, const struct router_options *options)
{
    struct router *router = NEW(struct router);
    router->options = *options;
    router->pool = (struct served_pool){.base = base, .api = options->api};
    return router;
}

/* An ingress route may have taken the console's path. */
static bool is_for_console(const struct api *api, const struct exchange *exchange)
{
    return site_claims(exchange) && !ingress_routes_find(api->ingress, exchange->target);
}

static bool check_head(struct router *router, const struct exchange *exchange, struct error *err)
{
    if (exchange->malformed)
        return error_set(err, STATUS_INVALID_ARGUMENT, "%s", exchange->malformed);
    /* A browser never adds a bearer token by itself, so a web page is a stranger like any other. */
    const struct api *api = router->options.api;
    if (api_has_auth(api))
        return true;
    router->guard.takes_any_host = api->takes_any_host;
    const char *const *headers = exchange->headers;
    if (is_for_console(api, exchange)) /* any page may link to it */
        return origin_check(&router->guard, headers[HEADER_HOST], NULL, NULL, err);
    return origin_check(&router->guard, headers[HEADER_HOST], headers[HEADER_ORIGIN],
                        headers[HEADER_SEC_FETCH_SITE], err);
}

static bool check_open(const struct router *router, struct error *err)
{
    return !router->draining ||
           error_set(err, STATUS_UNAVAILABLE, "The gateway is shutting down. Try again.");
}

static void send_text(struct exchange *exchange, int status, const char *line)
{
    static const struct header headers[] = {{"content-type", "text/plain; charset=UTF-8"}, {0}};
    struct buffer body = {0};
    buffer_printf(&body, "%s\n", line);
    exchange->transport->respond(exchange, status, headers, &body);
}

static void send_readiness(const struct router *router, struct exchange *exchange)
{
    struct error why;
    if (check_open(router, &why) && router->options.ready(router->options.ready_arg, &why))
        send_text(exchange, 200, "ok");
    else
        send_text(exchange, 503, api_has_auth(router->options.api) ? "not ready" : why.message);
}

/* Verifiers may not look again for a key that they have not seen, so an empty list is not kept. */
static void send_keys(struct exchange *exchange, const struct oidc *oidc,
                      void (*write)(const struct oidc *, struct buffer *))
{
    const struct header headers[] = {
        {"content-type", "application/json; charset=UTF-8"},
        {"cache-control", oidc->key_count > 0 ? "public, max-age=300" : "no-store"},
        {0},
    };
    struct buffer body = {0};
    write(oidc, &body);
    exchange->transport->respond(exchange, 200, headers, &body);
}

static void refuse(const struct router *router, struct exchange *exchange, const struct error *err)
{
    tally_refusal(router->options.api, err->status);
    (grpc_claims(exchange) ? grpc_refuse : rest_refuse)(exchange, err);
}

/* All who use an ingress route are one party, since any number of them may be one stranger. */
static bool admit(struct router *router, const struct ingress_route *route,
                  struct exchange *exchange, struct error *err)
{
    if (!route && !access_identify(router->options.api, exchange, err))
        return false;
    if (route)
        exchange->party = arena_text(&exchange->arena, route->path);
    else
        exchange->party = exchange->principal ? exchange->principal : "";
    return check_open(router, err) &&
           shares_admit(&router->pool.shares, exchange->party, exchange->head_size, err);
}

static void open_call(struct router *router, struct exchange *exchange)
{
    const struct ingress_route *route =
        ingress_routes_find(router->options.api->ingress, exchange->target);
    struct error err;
    if (!admit(router, route, exchange, &err))
        refuse(router, exchange, &err);
    else if (route)
        ingress_open(&router->pool, route, exchange);
    else if (grpc_claims(exchange))
        grpc_open(&router->pool, router->options.methods, exchange);
    else if (exchange_gets(exchange, "/metrics"))
        scrape_open(&router->pool, exchange);
    else
        rest_open(&router->pool, router->options.methods, exchange);
}

void router_open(struct router *router, struct exchange *exchange)
{
    const struct api *api = router->options.api;
    struct error err;
    if (!check_head(router, exchange, &err))
        refuse(router, exchange, &err);
    else if (exchange_gets(exchange, "/healthz"))
        send_text(exchange, 200, "ok");
    else if (exchange_gets(exchange, "/readyz") ||
             (api->is_emulator && exchange_gets(exchange, "/")))
        send_readiness(router, exchange);
    else if (exchange_gets(exchange, "/.well-known/jwks.json"))
        send_keys(exchange, &api->credentials->oidc, oidc_write_jwks);
    else if (exchange_gets(exchange, "/oauth2/v1/certs"))
        send_keys(exchange, &api->credentials->oidc, oidc_write_certificates);
    else if (is_for_console(api, exchange))
        site_serve(exchange);
    else
        open_call(router, exchange);
}

void router_drain(struct router *router)
{
    router->draining = true;
}

void router_free(struct router *router)
{
    served_pool_close(&router->pool);
    free(router);
}
