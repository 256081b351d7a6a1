/* config.h - the YAML file, as checked settings and declared resources. */
#pragma once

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
    char *data_dir; /* NULL only beside redis_url, where the environment offers no default */
    int workers;
    char *project; /* or NULL */
    micros shutdown_grace;
    enum log_level log_level;

    char *redis_url; /* NULL: embedded. May hold a password. */
    enum redis_durability redis_accept_durability;
    char *redis_ca_file;      /* or NULL */
    int64_t redis_max_memory; /* embedded only; 0: automatic */

    bool has_auth;    /* callers must prove who they are */
    bool is_emulator; /* started with --emulator */

    char *egress_ca_file; /* or NULL */
    const struct egress *egress;
    const struct keyring *keyring; /* NULL: messages are stored as they are */

    /* Validated, with full names. */
    Topic **topics;
    size_t topic_count;
    Subscription **subscriptions;
    size_t subscription_count;

    const Settings *settings; /* as written */
    struct arena arena;
    atomic_int holders;
};

/* Reads the file, or with NULL gives the defaults. It blocks on the disk. An error's message starts
 * with "FILE:LINE: " and holds no text that came from a reference. */
struct config *config_load(const char *path, struct error *err);

/* Refuses a change to a setting that only a restart can honour. */
bool config_check_reloadable(const struct config *running, const struct config *loaded,
                             struct error *err);

/* Returns `config`, which then takes one more config_free(). Any thread may call either. */
struct config *config_hold(struct config *config);

/* Accepts NULL. */
void config_free(struct config *config);
