/* base64.h - reading base64 as clients send it: standard or URL-safe, padded or not.
 *
 * OpenSSL's decoder knows one alphabet, needs padding, and reads a stray `=` as data. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "base/arena.h"

bool base64_decode(const char *text, size_t size, ProtobufCBinaryData *out, struct arena *arena);
