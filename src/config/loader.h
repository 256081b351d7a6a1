/* loader.h - what the steps that load a configuration share. Each fills in part of `config`. */
#pragma once

#include "config/config.h"
#include "config/document.h"

#define REFUSE(loader, ...) document_refuse(&(loader)->document, (loader)->err, __VA_ARGS__)

struct loader {
    const struct emulator_flags *emulator; /* or NULL */
    struct document document;
    Settings *settings;
    struct config *config;
    struct error *err;
};

/* Whether the file has the key, such as "redis.url". */
bool loader_has(const struct loader *loader, const char *key);

/* The index of `word`, or -1. */
int loader_choose(const char *word, const char *const *choices, size_t count);

/* Both make the value of `key` absolute. */
bool loader_path(struct loader *loader, const char *key, const char *path, char **out);
bool loader_readable_path(struct loader *loader, const char *key, const char *path, char **out);

/* The steps that have a file of their own. */
bool load_auth(struct loader *loader);
bool load_emulator(struct loader *loader);
bool load_tls(struct loader *loader);
bool load_listen(struct loader *loader);
bool load_redis(struct loader *loader);
bool load_credentials(struct loader *loader);
bool load_endpoints(struct loader *loader);
bool load_oidc(struct loader *loader);
bool load_egress(struct loader *loader);
bool load_encryption(struct loader *loader);
bool load_ingress(struct loader *loader);
