/* authenticator.h - tells a caller from its Authorization header, for one worker.
 *
 * It remembers the tokens that it has accepted, so a repeated one costs one digest. */
#pragma once

#include "auth/principal.h"
#include "base/clock.h"

#define AUTHENTICATOR_MEMORY 1024

/* Starts zeroed but for `principals`, which it borrows. To change them, start it afresh. */
struct authenticator {
    const struct principals *principals; /* NULL: the gateway has no authentication */
    struct accepted_token {
        struct token_digest digest;
        const struct principal *principal;
        micros expires;
    } accepted[AUTHENTICATOR_MEMORY];
};

/* NULL for a stranger. `authorization` is NULL if absent, and `now` is since 1970. */
const struct principal *authenticate(struct authenticator *authenticator, const char *authorization,
                                     micros now, struct error *err);
