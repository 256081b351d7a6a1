/* egress.c - the `egress` section. */
#include "push/transport/egress.h"

#include "config/loader.h"
#include "model/url.h"
#include "model/validate.h"

static bool load_ca_file(struct loader *loader)
{
    return !loader_has(loader, "egress.ca_file") ||
           loader_readable_path(loader, "egress.ca_file", loader->settings->egress->ca_file,
                                &loader->config->egress_ca_file);
}

static bool load_allow(struct loader *loader, struct egress *egress)
{
    const EgressSettings *settings = loader->settings->egress;
    if (!settings)
        return true;
    struct address_range *ranges =
        ARENA_ARRAY(&loader->config->arena, struct address_range, settings->n_allow);
    for (size_t i = 0; i < settings->n_allow; i++)
        if (!address_range_parse(settings->allow[i], &ranges[i], loader->err))
            return REFUSE(loader, "egress.allow[%zu] %s", i, loader->err->message);
    egress->allowed = ranges;
    egress->allowed_count = settings->n_allow;
    return true;
}

static bool load_proxy(struct loader *loader, struct egress *egress)
{
    if (!loader_has(loader, "egress.proxy"))
        return true;
    egress->proxy = loader->settings->egress->proxy;
    egress->proxy_is_loopback = url_is_loopback(egress->proxy);
    return url_is_proxy(egress->proxy) ||
           REFUSE(loader, "egress.proxy must be http:// or https://, a host and a port, such as "
                          "http://proxy.internal:3128; a user and a password go before the host, "
                          "percent-encoded");
}

bool load_egress(struct loader *loader)
{
    struct config *config = loader->config;
    struct egress *egress = ARENA_NEW(&config->arena, struct egress);
    egress->opens_loopback = !config->has_auth;
    egress->opens_private = config->is_emulator;
    config->egress = egress;
    validate_allow_private_plaintext(egress->opens_private);
    return load_ca_file(loader) && load_allow(loader, egress) && load_proxy(loader, egress);
}
