/* payload.h - what REST bodies and gRPC messages share: a limit on size, and compression. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Both as sent and once decompressed. A 10 MB message in base64 must fit. */
#define PAYLOAD_MAX_SIZE (16 * MIB)

bool payload_check_size(size_t size, struct error *err);

/* Reads a Content-Encoding or grpc-encoding header, which may be NULL. */
bool payload_parse_encoding(const char *encoding, bool *compressed, struct error *err);

/* Fills the empty `out` from gzip or zlib data. The caller clears it, even after a failure. */
bool payload_inflate(const char *data, size_t size, struct buffer *out, struct error *err);
