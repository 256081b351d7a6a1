/* trust.h - the authorities that may vouch for an endpoint: one store, shared by all threads. */
#pragma once

#include "base/error.h"

struct ssl_ctx_st;
struct trust;

/* The system's authorities, and those in the PEM file `extra_ca_file` unless it is NULL. */
struct trust *trust_new(const char *extra_ca_file, struct error *err);

/* Has an OpenSSL context verify its peers against these authorities. Any thread may call it. */
void trust_apply(struct trust *trust, struct ssl_ctx_st *context);

/* Accepts NULL. */
void trust_free(struct trust *trust);
