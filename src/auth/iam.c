#include "auth/iam.h"

#include <string.h>

#define MOST_MEMBERS 1500
#define LARGEST_POLICY (64 * KIB)
#define ALL_PRINCIPALS "allAuthenticatedUsers"
#define DOMAIN "domain:"

/* What follows `prefix`, or NULL if nothing does. */
static const char *after(const char *text, const char *prefix)
{
    size_t size = strlen(prefix);
    return strncmp(text, prefix, size) == 0 && text[size] ? text + size : NULL;
}

static bool check_member(const char *member, bool is_enforced, struct error *err)
{
    if (principal_name_is_valid(member) || after(member, DOMAIN) ||
        strcmp(member, ALL_PRINCIPALS) == 0)
        return true;
    if (strcmp(member, "allUsers") == 0)
        return !is_enforced || error_invalid(err, "allUsers is not supported: every caller needs a "
                                                  "principal. Use " ALL_PRINCIPALS);
    if (after(member, "group:"))
        return !is_enforced ||
               error_invalid(err, "group: is not supported, as Penstock has no groups");
    return error_invalid(err, "a member must be " ALL_PRINCIPALS ", or start with " PRINCIPAL_USER
                              ", " PRINCIPAL_SERVICE_ACCOUNT " or " DOMAIN);
}

static bool check_binding(const Binding *binding, bool is_enforced, struct error *err)
{
    if (binding->condition)
        return error_invalid(err, "condition is not supported by Penstock");
    if (binding->base.n_unknown_fields > 0)
        return error_invalid(err, "it has a field that Penstock does not know");
    if (is_enforced ? !role_find(binding->role) : !strstr(binding->role, "roles/"))
        return error_invalid(err, "role must be one of " ROLE_NAMES);
    for (size_t i = 0; i < binding->n_members; i++)
        if (!check_member(binding->members[i], is_enforced, err))
            return false;
    return true;
}

bool iam_check_policy(const Policy *policy, bool is_enforced, struct error *err)
{
    if (policy->n_audit_configs > 0)
        return error_invalid(err, "policy.audit_configs is not supported by Penstock: set "
                                  "audit.data_access in the configuration file");
    if (policy->base.n_unknown_fields > 0)
        return error_invalid(err, "policy has a field that Penstock does not know");
    if (policy->version != 0 && policy->version != 1 && policy->version != 3)
        return error_invalid(err, "policy.version must be 0, 1 or 3");
    size_t members = 0;
    for (size_t i = 0; i < policy->n_bindings; i++) {
        if (!check_binding(policy->bindings[i], is_enforced, err))
            return error_invalid(err, "policy.bindings[%zu]: %s", i, err->message);
        members += policy->bindings[i]->n_members;
    }
    return (members <= MOST_MEMBERS && policy__get_packed_size(policy) <= LARGEST_POLICY) ||
           error_invalid(err, "policy must have at most %d members and %zu bytes", MOST_MEMBERS,
                         LARGEST_POLICY);
}

static bool is_member(const char *name, const char *member)
{
    const char *domain = after(member, DOMAIN);
    if (!domain)
        return strcmp(member, name) == 0 || strcmp(member, ALL_PRINCIPALS) == 0;
    const char *at = strrchr(name, '@');
    return at && after(name, PRINCIPAL_USER) && strcasecmp(at + 1, domain) == 0;
}

bool iam_allows(const struct principal *principal, enum permission permission, const char *name,
                const Policy *policy)
{
    role_set enough = permission_roles(permission);
    if (!principal)
        return false;
    if (principal_roles(principal, name) & enough)
        return true;
    for (size_t i = 0; policy && i < policy->n_bindings; i++) {
        const Binding *binding = policy->bindings[i];
        if (!(role_find(binding->role) & enough))
            continue;
        for (size_t j = 0; j < binding->n_members; j++)
            if (is_member(principal->name, binding->members[j]))
                return true;
    }
    return false;
}
