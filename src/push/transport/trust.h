/* trust.h - the authorities that may vouch for an endpoint: one store, shared by all threads. */
#pragma once

#include <openssl/types.h>

#include "base/error.h"

struct trust;

/* The system's authorities, and those in the PEM file `extra_ca_file` unless it is NULL. */
struct trust *trust_new(const char *extra_ca_file, struct error *err);

/* For OpenSSL to verify peers against, on any thread. Borrowed. */
X509_STORE *trust_store(const struct trust *trust);

/* Accepts NULL. */
void trust_free(struct trust *trust);
