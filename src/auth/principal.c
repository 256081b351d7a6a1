#include "auth/principal.h"

#include <ctype.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "base/check.h"

#define PROJECTS "projects/"

bool principal_name_is_valid(const char *name)
{
    if (strncmp(name, PRINCIPAL_USER, strlen(PRINCIPAL_USER)) != 0 &&
        strncmp(name, PRINCIPAL_SERVICE_ACCOUNT, strlen(PRINCIPAL_SERVICE_ACCOUNT)) != 0)
        return false;
    size_t size = 0;
    while (isgraph((unsigned char)name[size]))
        size++;
    return !name[size] && size <= PRINCIPAL_LONGEST_NAME && strchr(name, ':')[1];
}

static bool is_in_project(const char *name, const char *project)
{
    if (strncmp(name, PROJECTS, strlen(PROJECTS)) != 0)
        return false;
    const char *id = name + strlen(PROJECTS);
    size_t size = strlen(project);
    return strcspn(id, "/") == size && memcmp(id, project, size) == 0;
}

role_set principal_roles(const struct principal *principal, const char *name)
{
    role_set roles = 0;
    for (size_t i = 0; i < principal->grant_count; i++) {
        const struct grant *grant = &principal->grants[i];
        if (strcmp(grant->project, EVERY_PROJECT) == 0 || is_in_project(name, grant->project))
            roles |= grant->roles;
    }
    return roles;
}

struct token_digest token_digest(const char *token)
{
    struct token_digest digest;
    CHECK(SHA256((const unsigned char *)token, strlen(token), digest.bytes));
    return digest;
}

bool token_digests_match(const struct token_digest *left, const struct token_digest *right)
{
    return CRYPTO_memcmp(left->bytes, right->bytes, sizeof left->bytes) == 0;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct principal *)left)->name, ((const struct principal *)right)->name);
}

void principals_sort(struct principals *all)
{
    qsort(all->list, all->count, sizeof *all->list, compare_names);
}

const struct principal *principals_find(const struct principals *all, const char *name)
{
    return bsearch(&(struct principal){.name = name}, all->list, all->count, sizeof *all->list,
                   compare_names);
}

const struct principal *principals_find_token(const struct principals *all,
                                              const struct token_digest *digest)
{
    const struct principal *found = NULL;
    for (size_t i = 0; i < all->count; i++)
        for (size_t j = 0; j < all->list[i].token_count; j++)
            if (token_digests_match(&all->list[i].tokens[j], digest))
                found = &all->list[i];
    return found;
}

void principals_free_keys(const struct principals *all)
{
    for (size_t i = 0; all && i < all->count; i++)
        for (size_t j = 0; j < all->list[i].key_count; j++)
            EVP_PKEY_free(all->list[i].keys[j]);
}
