#include "config/config.h"

#include <openssl/ssl.h>
#include <sched.h>
#include <string.h>

#include "auth/principal.h"
#include "base/memory.h"
#include "config/declared.h"
#include "config/loader.h"
#include "model/names.h"
#include "model/times.h"
#include "model/wire.h"
#include "push/credentials/credentials.h"

#define DEFAULT_SHUTDOWN_GRACE (10 * SECOND)

enum {
    MAX_WORKERS = 256
};

static bool load_data_dir(struct loader *loader)
{
    struct config *config = loader->config;
    if (loader_has(loader, "data_dir"))
        return loader_path(loader, "data_dir", loader->settings->data_dir, &config->data_dir);

    const char *systemd = getenv("STATE_DIRECTORY"), *xdg = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    if (systemd && systemd[0] == '/') /* a list, if the unit names several */
        config->data_dir = arena_copy(&config->arena, systemd, strcspn(systemd, ":"));
    else if (xdg && xdg[0] == '/')
        config->data_dir = arena_printf(&config->arena, "%s/penstock", xdg);
    else if (home && home[0] == '/')
        config->data_dir = arena_printf(&config->arena, "%s/.local/state/penstock", home);
    else if (!config->redis_url && !config->is_emulator)
        return REFUSE(loader, "data_dir is required when none of STATE_DIRECTORY, XDG_STATE_HOME "
                              "and HOME is set");
    return true;
}

static int available_cores(void)
{
    cpu_set_t cores;
    /* The call fails only where there are more cores than the set can hold. */
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? MIN(CPU_COUNT(&cores), MAX_WORKERS)
                                                           : MAX_WORKERS;
}

static bool load_workers(struct loader *loader)
{
    int workers = loader_has(loader, "workers") ? loader->settings->workers : available_cores();
    loader->config->workers = workers;
    return (workers >= 1 && workers <= MAX_WORKERS) ||
           REFUSE(loader, "workers must be from 1 to %d", MAX_WORKERS);
}

static bool load_project(struct loader *loader)
{
    struct config *config = loader->config;
    if (!loader_has(loader, "project") && !loader->settings->project[0])
        return true;
    config->project = loader->settings->project;
    return name_check_project(arena_printf(&config->arena, "projects/%s", config->project),
                              loader->err) ||
           REFUSE(loader, "project: %s", loader->err->message);
}

static bool load_shutdown_grace(struct loader *loader)
{
    const Duration *written = loader->settings->shutdown_grace;
    micros grace = written ? duration_micros(written) : DEFAULT_SHUTDOWN_GRACE;
    loader->config->shutdown_grace = grace;
    return (grace >= 0 && grace <= HOUR) || REFUSE(loader, "shutdown_grace must be from 0s to 1h");
}

static bool load_log_level(struct loader *loader)
{
    static const char *const levels[] = {
        [LOG_LEVEL_DEBUG] = "debug",
        [LOG_LEVEL_INFO] = "info",
        [LOG_LEVEL_WARNING] = "warning",
        [LOG_LEVEL_ERROR] = "error",
    };
    int level = loader_has(loader, "log_level")
                    ? loader_choose(loader->settings->log_level, levels, COUNT_OF(levels))
                    : LOG_LEVEL_INFO;
    if (level < 0)
        return REFUSE(loader, "log_level must be debug, info, warning or error");
    loader->config->log_level = (enum log_level)level;
    return true;
}

static bool load_audit(struct loader *loader)
{
    const AuditSettings *settings = loader->settings->audit;
    loader->config->audits_data_access = settings && settings->data_access;
    return !settings || !loader_has(loader, "audit.file") ||
           loader_path(loader, "audit.file", settings->file, &loader->config->audit_file);
}

static bool load_resources(struct loader *loader)
{
    struct config *config = loader->config;
    Settings *settings = loader->settings;
    config->topics = settings->topics;
    config->topic_count = settings->n_topics;
    config->subscriptions = settings->subscriptions;
    config->subscription_count = settings->n_subscriptions;
    return declared_complete(settings, &loader->document, &config->arena, loader->err);
}

/* A step may rely on those before it. */
static bool (*const steps[])(struct loader *) = {
    load_emulator,    load_project,   load_auth,           load_tls,       load_listen,
    load_audit,       load_workers,   load_shutdown_grace, load_log_level, load_redis,
    load_data_dir,    load_egress,    load_encryption,     load_resources, load_oidc,
    load_credentials, load_endpoints, load_ingress,
};

struct config *config_load(const char *path, const struct emulator_flags *emulator,
                           struct error *err)
{
    struct loader loader = {.emulator = emulator, .config = NEW(struct config), .err = err};
    config_hold(loader.config);
    loader.config->credentials = ARENA_NEW(&loader.config->arena, struct credentials);
    loader.settings = document_read(&loader.document, path, &loader.config->arena, err);
    loader.config->settings = loader.settings;
    bool valid = loader.settings;
    for (size_t i = 0; valid && i < COUNT_OF(steps); i++)
        valid = steps[i](&loader);
    arena_clear(&loader.document.arena);
    if (valid)
        return loader.config;
    config_free(loader.config);
    return NULL;
}

static bool differ(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) != 0 : left != right;
}

static bool peers_differ(const struct redis_replication *left,
                         const struct redis_replication *right)
{
    bool differs = left->peer_count != right->peer_count;
    for (size_t i = 0; !differs && i < left->peer_count; i++)
        differs = differ(left->peers[i], right->peers[i]);
    return differs;
}

bool config_check_reloadable(const struct config *running, const struct config *loaded,
                             struct error *err)
{
    const struct redis_replication *before = &running->redis_replication;
    const struct redis_replication *after = &loaded->redis_replication;
    const struct {
        const char *key;
        bool changed;
    } settings[] = {
        {"listen", differ(running->listen, loaded->listen)},
        {"whether auth is set", running->has_auth != loaded->has_auth},
        {"whether tls is set", !running->tls != !loaded->tls},
        {"data_dir", differ(running->data_dir, loaded->data_dir)},
        {"workers", running->workers != loaded->workers},
        {"redis.url", differ(running->redis_url, loaded->redis_url)},
        {"redis.accept_durability",
         running->redis_accept_durability != loaded->redis_accept_durability},
        {"redis.ca_file", differ(running->redis_ca_file, loaded->redis_ca_file)},
        {"redis.max_memory", running->redis_max_memory != loaded->redis_max_memory},
        {"redis.sentinels or redis.seeds", peers_differ(before, after)},
        {"redis.master", differ(before->master, after->master)},
        {"redis.sentinel_user", differ(before->sentinel_user, after->sentinel_user)},
        {"redis.sentinel_password", differ(before->sentinel_password, after->sentinel_password)},
        {"redis.min_replicas", before->has_min_replicas != after->has_min_replicas ||
                                   before->min_replicas != after->min_replicas},
        {"egress", !wire_equal(running->settings->egress, loaded->settings->egress)},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (settings[i].changed)
            return error_set(err, STATUS_FAILED_PRECONDITION, "a change to %s needs a restart",
                             settings[i].key);
    return true;
}

struct config *config_hold(struct config *config)
{
    config->holders++;
    return config;
}

void config_free(struct config *config)
{
    if (!config || --config->holders > 0)
        return;
    SSL_CTX_free(config->tls);
    principals_free_keys(config->principals);
    credentials_clear(config->credentials);
    arena_clear(&config->arena);
    free(config);
}
