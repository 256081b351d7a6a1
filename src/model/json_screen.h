/* json_screen.h - one quick pass over JSON before json-c sees it.
 *
 * It refuses text whose tree would be far larger than itself, and what json-c would silently read
 * as something else. All other syntax is json-c's to judge. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define JSON_MAX_DEPTH 16

struct json_screening {
    size_t members;         /* of all objects; a tree with fewer has lost a duplicate key */
    struct buffer repaired; /* unless empty, the text to parse instead; the caller clears it */
};

/* `out` starts zeroed. */
bool json_screen(const char *text, size_t size, struct json_screening *out, struct error *err);
