/* identity.h - a client certificate for mutual TLS, and the authorities that go with it.
 * It is immutable and counted, since connections outlive the configuration that named it. */
#pragma once

#include <openssl/types.h>

#include "base/error.h"

struct identity;

/* Reads PEM files. `ca_file` may be NULL. An error starts with the name of the argument. */
struct identity *identity_load(const char *cert_file, const char *key_file, const char *ca_file,
                               struct error *err);

/* Any thread may call these, and all but identity_apply() accept NULL. */
struct identity *identity_hold(struct identity *identity);
void identity_free(struct identity *identity);
bool identity_equal(const struct identity *left, const struct identity *right);

/* Has a connection present the certificate and, if there are authorities, trust them alone. */
void identity_apply(const struct identity *identity, SSL *tls);
