/* tls.h - the listener's certificate, and what it offers: TLS 1.2 and 1.3, h2 and http/1.1. */
#pragma once

#include <openssl/ssl.h>

#include "base/error.h"

/* Reads both PEM files, blocking on the disk. Free it with SSL_CTX_free(); connections that use it
 * keep it alive. An error starts with the key of the file at fault. */
SSL_CTX *tls_context_new(const char *cert_file, const char *key_file, struct error *err);
