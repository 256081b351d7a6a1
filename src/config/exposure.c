/* exposure.c - where the gateway listens and what protects it there: `listen`, `tls` and `waive`,
 * and what --emulator makes of them. */
#include <string.h>

#include "api/emulation.h"
#include "config/listen.h"
#include "config/loader.h"
#include "http/tls.h"

#define DEFAULT_LISTEN "127.0.0.1:8085"

bool load_emulator(struct loader *loader)
{
    static const char *const refused[] = {"auth",     "tls",       "waive",
                                          "data_dir", "redis.url", "redis.sentinels"};
    if (!loader->emulator)
        return true;
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (loader_has(loader, refused[i]))
            return REFUSE(loader,
                          "%s cannot be set with --emulator, which has temporary data, no "
                          "authentication and no TLS",
                          refused[i]);
    struct config *config = loader->config;
    Settings *settings = loader->settings;
    config->is_emulator = true;
    if (loader->emulator->host_port)
        settings->listen = arena_text(&config->arena, loader->emulator->host_port);
    if (loader->emulator->project)
        settings->project = arena_text(&config->arena, loader->emulator->project);
    for (size_t i = 0; i < settings->n_subscriptions; i++)
        emulation_allow_plaintext(settings->subscriptions[i], &config->arena);
    return true;
}

bool load_tls(struct loader *loader)
{
    const TlsSettings *settings = loader->settings->tls;
    char *cert_file, *key_file;
    if (!settings)
        return true;
    if (!loader_readable_path(loader, "tls.cert_file", settings->cert_file, &cert_file) ||
        !loader_readable_path(loader, "tls.key_file", settings->key_file, &key_file))
        return false;
    loader->config->tls = tls_context_new(cert_file, key_file, loader->err);
    return loader->config->tls || REFUSE(loader, "%s", loader->err->message);
}

static bool load_waivers(struct loader *loader)
{
    struct config *config = loader->config;
    for (size_t i = 0; i < loader->settings->n_waive; i++) {
        const char *name = loader->settings->waive[i];
        if (strcmp(name, "auth") == 0)
            config->waives_auth = true;
        else if (strcmp(name, "tls") == 0)
            config->waives_tls = true;
        else
            return REFUSE(loader, "waive[%zu] must be auth or tls", i);
        if (loader_has(loader, name))
            return REFUSE(loader, "waive[%zu] names %s, which the file also sets", i, name);
    }
    return true;
}

static bool check_protected(struct loader *loader, const char *name, bool is_protected)
{
    return is_protected ||
           REFUSE(loader, "listen is not a loopback address, so set `%s`, or list it in `waive`",
                  name);
}

bool load_listen(struct loader *loader)
{
    struct config *config = loader->config;
    bool is_flag = loader->emulator && loader->emulator->host_port;
    config->listen =
        is_flag || loader_has(loader, "listen") ? loader->settings->listen : DEFAULT_LISTEN;
    if (!listen_parse(config->listen, &config->listen_address, &config->listen_address_size))
        return REFUSE(loader,
                      "%s must be an address and a port, such as " DEFAULT_LISTEN
                      ", localhost:8085 or \"[::1]:8085\"",
                      is_flag ? "--host-port" : "listen");
    if (!load_waivers(loader))
        return false;
    return config->is_emulator || listen_is_loopback(&config->listen_address) ||
           (check_protected(loader, "auth", config->has_auth || config->waives_auth) &&
            check_protected(loader, "tls", config->tls || config->waives_tls));
}
