/* auth.c - the `auth` section. */
#include <ctype.h>
#include <string.h>

#include "auth/jwt.h"
#include "config/loader.h"
#include "model/names.h"

#define SHORTEST_TOKEN 16
#define LONGEST_TOKEN 1024
#define MOST_PRINCIPALS 1000

/* The principal being loaded. It is already counted, so that its keys are freed on failure. */
struct draft {
    struct loader *loader;
    struct principals *all;
    struct principal *principal;
    const PrincipalSettings *written;
    const char *key; /* "auth.principals[N]" */
};

static bool load_name(struct draft *draft)
{
    const char *name = draft->principal->name = draft->written->name;
    if (!principal_name_is_valid(name))
        return REFUSE(draft->loader,
                      "%s.name must be " PRINCIPAL_USER "EMAIL or " PRINCIPAL_SERVICE_ACCOUNT
                      "EMAIL",
                      draft->key);
    for (const struct principal *other = draft->all->list; other < draft->principal; other++)
        if (strcmp(other->name, name) == 0)
            return REFUSE(draft->loader, "%s.name is that of an earlier principal", draft->key);
    return true;
}

static bool load_token(struct draft *draft, const char *field, const char *token)
{
    if (!token[0])
        return true;
    size_t size = 0;
    while (isgraph((unsigned char)token[size]))
        size++;
    if (token[size] || size < SHORTEST_TOKEN || size > LONGEST_TOKEN)
        return REFUSE(draft->loader,
                      "%s.%s must be %d to %d ASCII characters with no space, as from `openssl "
                      "rand -hex 32`",
                      draft->key, field, SHORTEST_TOKEN, LONGEST_TOKEN);
    struct token_digest digest = token_digest(token);
    if (principals_find_token(draft->all, &digest))
        return REFUSE(draft->loader, "%s.%s is the same as an earlier token", draft->key, field);
    draft->principal->tokens[draft->principal->token_count++] = digest;
    return true;
}

static bool load_keys(struct draft *draft)
{
    struct principal *principal = draft->principal;
    size_t count = draft->written->n_public_keys;
    if (count == 0)
        return principal->token_count > 0 ||
               REFUSE(draft->loader, "%s needs a token or public_keys", draft->key);
    if (strncmp(principal->name, PRINCIPAL_USER, strlen(PRINCIPAL_USER)) == 0)
        return REFUSE(draft->loader, "%s.public_keys are only for a service account", draft->key);
    principal->keys = ARENA_ARRAY(&draft->loader->config->arena, EVP_PKEY *, count);
    for (size_t i = 0; i < count; i++) {
        principal->keys[principal->key_count++] = jwt_read_key(draft->written->public_keys[i]);
        if (!principal->keys[i])
            return REFUSE(draft->loader,
                          "%s.public_keys[%zu] must be the PEM of a public key or a certificate, "
                          "RSA of 2048 bits or more, as from \"${file:PATH}\"",
                          draft->key, i);
    }
    return true;
}

static bool add_grant(struct draft *draft, const char *key, const char *project, char **roles,
                      size_t count)
{
    struct grant *grant = &draft->principal->grants[draft->principal->grant_count++];
    grant->project = project;
    for (size_t i = 0; i < count; i++) {
        if (!role_find(roles[i]))
            return REFUSE(draft->loader, "%s.roles[%zu] must be one of " ROLE_NAMES, key, i);
        grant->roles |= role_find(roles[i]);
    }
    return true;
}

static bool load_grants(struct draft *draft)
{
    struct loader *loader = draft->loader;
    const PrincipalSettings *written = draft->written;
    struct arena *scratch = &loader->document.arena;
    draft->principal->grants =
        ARENA_ARRAY(&loader->config->arena, struct grant, written->n_grants + 1);
    for (size_t i = 0; i < written->n_grants; i++) {
        const GrantSettings *grant = written->grants[i];
        const char *key = arena_printf(scratch, "%s.grants[%zu]", draft->key, i);
        if (strcmp(grant->project, EVERY_PROJECT) != 0 &&
            !name_check_project(arena_printf(scratch, "projects/%s", grant->project), loader->err))
            return REFUSE(loader, "%s.project must be a project's ID, or \"*\" for all", key);
        if (!add_grant(draft, key, grant->project, grant->roles, grant->n_roles))
            return false;
    }
    if (written->n_roles == 0)
        return true;
    if (!loader->config->project)
        return REFUSE(loader, "%s.roles apply to the file's project: set `project`, or use grants",
                      draft->key);
    return add_grant(draft, draft->key, loader->config->project, written->roles, written->n_roles);
}

static bool load_principal(struct draft *draft)
{
    return load_name(draft) && load_token(draft, "token", draft->written->token) &&
           load_token(draft, "old_token", draft->written->old_token) && load_keys(draft) &&
           load_grants(draft);
}

bool load_auth(struct loader *loader)
{
    const AuthSettings *settings = loader->settings->auth;
    struct config *config = loader->config;
    if (!settings)
        return true;
    if (settings->n_principals == 0 || settings->n_principals > MOST_PRINCIPALS)
        return REFUSE(loader, "auth.principals must list 1 to %d principals", MOST_PRINCIPALS);
    for (size_t i = 0; i < settings->n_audiences; i++)
        if (!strstr(settings->audiences[i], "://"))
            return REFUSE(loader, "auth.audiences[%zu] must be a URL", i);

    struct principals *all = ARENA_NEW(&config->arena, struct principals);
    all->list = ARENA_ARRAY(&config->arena, struct principal, settings->n_principals);
    all->audiences = settings->audiences;
    all->audience_count = settings->n_audiences;
    config->principals = all;
    config->has_auth = true;
    for (size_t i = 0; i < settings->n_principals; i++) {
        struct draft draft = {loader, all, &all->list[all->count++], settings->principals[i],
                              arena_printf(&loader->document.arena, "auth.principals[%zu]", i)};
        if (!load_principal(&draft))
            return false;
    }
    principals_sort(all);
    return true;
}
