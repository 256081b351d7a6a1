/* oidc.c - the `oidc` section, and the key that a gateway with its own Redis makes for itself. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "auth/borrowing.h"
#include "base/memory.h"
#include "config/credentials.h"
#include "config/files.h"

#define GENERATED_KEY "oidc-key.pem"

static bool load_keys(struct loader *loader, const OidcSettings *settings)
{
    bool valid = true;
    for (size_t i = 0; valid && i < settings->n_key_files; i++) {
        const char *key = arena_printf(&loader->document.arena, "oidc.key_files[%zu]", i);
        struct buffer pem = {0};
        valid = load_key_file(loader, key, settings->key_files[i], &pem) &&
                (oidc_add_key(&loader->config->credentials->oidc, buffer_text(&pem), pem.size,
                              loader->err) ||
                 REFUSE(loader, "%s: %s", key, loader->err->message));
        buffer_clear(&pem);
    }
    return valid && (settings->n_key_files > 0 || !loader->config->redis_url ||
                     REFUSE(loader, "oidc.key_files is required with redis.url, so that every "
                                    "gateway signs with the same key"));
}

static bool load_accounts(struct loader *loader, const OidcSettings *settings)
{
    struct credentials *all = loader->config->credentials;
    all->account_count = settings->n_service_accounts;
    all->accounts = ARENA_ARRAY(&loader->config->arena, struct service_account, all->account_count);
    for (size_t i = 0; i < all->account_count; i++) {
        const ServiceAccountSettings *written = settings->service_accounts[i];
        const char *key = arena_printf(&loader->document.arena, "oidc.service_accounts[%zu]", i);
        all->accounts[i].email = written->email;
        if (!strchr(written->email, '@') && strcmp(written->email, BORROWING_ANY_ACCOUNT) != 0)
            return REFUSE(loader, "%s.email must be an email address, or \"*\" for any", key);
        if (!load_grantees(loader, key, written->granted_to, written->n_granted_to,
                           &all->accounts[i].granted_to))
            return false;
    }
    return true;
}

/* An emulator stands in for Pub/Sub under code that names its production accounts. */
static void grant_all(struct credentials *all)
{
    static char *const anyone[] = {BORROWING_ANYONE};
    static struct service_account any = {BORROWING_ANY_ACCOUNT, {anyone, 1}};
    all->accounts = &any;
    all->account_count = 1;
}

bool load_oidc(struct loader *loader)
{
    struct config *config = loader->config;
    struct credentials *all = config->credentials;
    const OidcSettings *settings = loader->settings->oidc;
    all->oidc.issuer = loader_has(loader, "oidc.issuer") ? settings->issuer : OIDC_DEFAULT_ISSUER;
    if (!all->oidc.issuer[0])
        return REFUSE(loader, "oidc.issuer must not be empty");
    if (settings && !(load_keys(loader, settings) && load_accounts(loader, settings)))
        return false;
    if (!settings && config->is_emulator)
        grant_all(all);

    bool is_used = settings || config->is_emulator;
    for (size_t i = 0; i < config->subscription_count; i++)
        is_used = is_used || config->subscriptions[i]->push_config->oidc_token;
    all->generates_key = is_used && all->oidc.key_count == 0 && !config->redis_url;
    return true;
}

/* Whole or not at all, whenever the machine stops. */
static bool write_new_key(const char *path, struct error *err)
{
    struct buffer pem = {0};
    oidc_generate_key(&pem);
    char *draft = memory_printf("%s.new", path);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    errno = fd < 0 ? errno : ENOSPC; /* what a short write means */
    bool written = (fd >= 0 && write(fd, pem.data, pem.size) == (ssize_t)pem.size &&
                    fsync(fd) == 0 && rename(draft, path) == 0) ||
                   error_set(err, STATUS_INTERNAL, "%s", strerror(errno));
    if (fd >= 0)
        close(fd);
    free(draft);
    buffer_clear(&pem);
    return written;
}

bool config_provide_key(struct config *config, const char *folder, struct error *err)
{
    if (!config->credentials->generates_key)
        return true;
    const char *path = arena_printf(&config->arena, "%s/" GENERATED_KEY, folder);
    struct buffer pem = {0};
    bool provided = (access(path, F_OK) == 0 || write_new_key(path, err)) &&
                    files_read(path, MIB, &pem, err) &&
                    oidc_add_key(&config->credentials->oidc, buffer_text(&pem), pem.size, err);
    buffer_clear(&pem);
    return provided || error_set(err, err->status, "%s: %s", path, err->message);
}
