#include "auth/authenticator.h"

#include <string.h>

#include "auth/jwt.h"

#define SCHEME "Bearer "

const struct principal *authenticate(struct authenticator *authenticator, const char *authorization,
                                     micros now, struct error *err)
{
    if (!authorization || strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0) {
        error_set(err, STATUS_UNAUTHENTICATED,
                  "The request needs the header \"Authorization: Bearer TOKEN\".");
        return NULL;
    }
    const char *token = authorization + strlen(SCHEME);
    token += strspn(token, " ");

    struct token_digest digest = token_digest(token);
    size_t place = ((size_t)digest.bytes[0] << 8 | digest.bytes[1]) % AUTHENTICATOR_MEMORY;
    struct accepted_token *accepted = &authenticator->accepted[place];
    if (token_digests_match(&accepted->digest, &digest) && now < accepted->expires)
        return accepted->principal;

    micros expires = NEVER;
    const struct principal *principal = principals_find_token(authenticator->principals, &digest);
    if (!principal)
        principal = jwt_verify(authenticator->principals, token, now, &expires, err);
    if (principal)
        *accepted = (struct accepted_token){digest, principal, expires};
    return principal;
}
