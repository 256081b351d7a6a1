/* Any text is refused, or is the one spelling of a leased message's claim. */
#include <stdlib.h>
#include <string.h>

#include "api/ack_id.h"
#include "base/check.h"
#include "support/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct arena arena = {0};
    struct claim claim;
    if (ack_id_parse(text, &claim)) {
        CHECK(claim.token != 0 && __builtin_popcount(claim.mask) == 1);
        CHECK(strcmp(ack_id_format(claim, &arena), text) == 0);
    }
    arena_clear(&arena);
    free(text);
    return 0;
}
