/* principal.h - who may call, as the configuration says. None of it changes, so threads share it.
 */
#pragma once

#include <openssl/sha.h>
#include <openssl/types.h>

#include "auth/permission.h"
#include "base/error.h"

#define PRINCIPAL_USER "user:"
#define PRINCIPAL_SERVICE_ACCOUNT "serviceAccount:"
#define PRINCIPAL_LONGEST_NAME 320
#define EVERY_PROJECT "*"

/* Tokens are compared by digest, so that neither their bytes nor their length shows in the time. */
struct token_digest {
    uint8_t bytes[SHA256_DIGEST_LENGTH];
};

struct grant {
    const char *project; /* an ID, or EVERY_PROJECT */
    role_set roles;
};

struct principal {
    const char *name;
    struct token_digest tokens[2];
    size_t token_count;
    EVP_PKEY **keys; /* that its JWTs may be signed with */
    size_t key_count;
    struct grant *grants;
    size_t grant_count;
};

struct principals {
    struct principal *list; /* sorted by principals_sort() */
    size_t count;
    char **audiences; /* that JWTs may name, beside Pub/Sub's own */
    size_t audience_count;
};

/* Whether it is "user:" or "serviceAccount:" and then printable ASCII with no space. */
bool principal_name_is_valid(const char *name);

/* Its roles on the project of `name`, which is that of a project or of a resource. */
role_set principal_roles(const struct principal *principal, const char *name);

struct token_digest token_digest(const char *token);
bool token_digests_match(const struct token_digest *left, const struct token_digest *right);

void principals_sort(struct principals *all);

/* Both return NULL if there is none. The second takes the same time whichever token matches. */
const struct principal *principals_find(const struct principals *all, const char *name);
const struct principal *principals_find_token(const struct principals *all,
                                              const struct token_digest *digest);

/* Frees the keys. The rest belongs to whoever filled it in. Accepts NULL. */
void principals_free_keys(const struct principals *all);
