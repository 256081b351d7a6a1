/* credentials.h - what the loaders of the `credentials` and `oidc` sections share. */
#pragma once

#include "config/loader.h"
#include "push/credentials/credentials.h"

/* Checks the `granted_to` under `key`. */
bool load_grantees(struct loader *loader, const char *key, char *const *members, size_t count,
                   struct grantees *out);

/* Adds the file that `key` names to `out`. */
bool load_key_file(struct loader *loader, const char *key, const char *path, struct buffer *out);
