/* config.h - the YAML file, as checked settings and declared resources. */
#pragma once

#include <openssl/types.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "config/settings.pb-c.h"
#include "redis/target.h"
#include "telemetry/log.h"

/* Defaults are filled in, paths are absolute, and all that it points to lives in `arena`.
 * Once loaded it never changes, so threads share it. The last to let go of it frees it. */
struct config {
    char *listen; /* "host:port"; port 0 asks for any that is free */
    struct sockaddr_storage listen_address;
    socklen_t listen_address_size;
    char *data_dir; /* NULL only where it is not needed and the environment offers no default */
    int workers;
    char *project; /* or NULL */
    micros shutdown_grace;
    enum log_level log_level;

    char *redis_url; /* NULL: embedded. May hold a password. */
    enum redis_durability redis_accept_durability;
    struct redis_replication redis_replication;
    char *redis_ca_file;      /* or NULL */
    int64_t redis_max_memory; /* embedded only; 0: automatic */

    bool has_auth;    /* callers must prove who they are */
    bool is_emulator; /* started with --emulator */
    bool waives_auth, waives_tls;
    const struct principals *principals; /* NULL unless has_auth */
    SSL_CTX *tls;                        /* or NULL */
    char *audit_file;                    /* NULL: standard output */
    bool audits_data_access;

    const struct ingress_routes *ingress;

    char *egress_ca_file; /* or NULL */
    const struct egress *egress;
    struct credentials *credentials;
    const struct keyring *keyring; /* NULL: messages are stored as they are */

    /* Validated, with full names, and as they are stored: see model/stand_in.h. */
    Topic **topics;
    size_t topic_count;
    Subscription **subscriptions;
    size_t subscription_count;

    const Settings *settings; /* as written */
    struct arena arena;
    atomic_int holders;
};

/* What came with --emulator. Each overrides the file, unless it is NULL. */
struct emulator_flags {
    const char *host_port, *project;
};

/* Reads the file, or with NULL gives the defaults; an emulator's, unless `emulator` is NULL. It
 * blocks on the disk. An error's message starts with "FILE:LINE: " and holds no text that came from
 * a reference. */
struct config *config_load(const char *path, const struct emulator_flags *emulator,
                           struct error *err);

/* Gives oidc_token its key from `folder`, making one first if need be, unless the file names keys
 * or has no use for one. It blocks, and comes before the configuration is shared. */
bool config_provide_key(struct config *config, const char *folder, struct error *err);

/* Refuses a change to a setting that only a restart can honour. */
bool config_check_reloadable(const struct config *running, const struct config *loaded,
                             struct error *err);

/* Returns `config`, which then takes one more config_free(). Any thread may call either. */
struct config *config_hold(struct config *config);

/* Accepts NULL. */
void config_free(struct config *config);
