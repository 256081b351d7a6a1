#include "auth/borrowing.h"

#include <string.h>

#include "model/wire.h"

static bool includes(const struct grantees *grantees, const char *caller)
{
    for (size_t i = 0; i < grantees->count; i++)
        if (strcmp(grantees->members[i], BORROWING_ANYONE) == 0 ||
            (caller && strcmp(grantees->members[i], caller) == 0))
            return true;
    return false;
}

/* It says the same of a credential that does not exist, so that names cannot be probed. */
bool borrowing_check_credential(const struct credentials *credentials, const char *caller,
                                const char *name, struct error *err)
{
    const struct credential *credential = credentials_find(credentials, name);
    return (credential && includes(&credential->granted_to, caller)) ||
           error_set(err, STATUS_PERMISSION_DENIED,
                     "The credential %s does not exist, or its granted_to lacks %s.", name,
                     caller ? caller : BORROWING_ANYONE);
}

static bool covers(const struct service_account *account, const char *email)
{
    return strcmp(account->email, email) == 0 || strcmp(account->email, BORROWING_ANY_ACCOUNT) == 0;
}

static bool check_account(const struct credentials *credentials, const char *caller,
                          const char *email, struct error *err)
{
    for (size_t i = 0; i < credentials->account_count; i++) {
        const struct service_account *account = &credentials->accounts[i];
        if (covers(account, email) && includes(&account->granted_to, caller))
            return true;
    }
    return error_set(
        err, STATUS_PERMISSION_DENIED,
        "The service account %.100s is not in oidc.service_accounts, or its granted_to "
        "lacks %s.",
        email, caller ? caller : BORROWING_ANYONE);
}

/* Without the settings that only pace or record requests. Any other, present or future, counts. */
static Delivery shaping_part(const Subscription *subscription)
{
    Delivery part = subscription->delivery ? *subscription->delivery : (Delivery)DELIVERY__INIT;
    part.max_in_flight = part.keep_attempts = 0;
    part.max_per_second = 0;
    part.n_on_status = 0;
    return part;
}

static bool sends_the_same(const Subscription *old, const Subscription *subscription)
{
    Delivery before = shaping_part(old), after = shaping_part(subscription);
    return wire_equal(old->push_config, subscription->push_config) && wire_equal(&before, &after);
}

/* What the file no longer has protects nothing, and must stay removable. */
static bool check_carried(const struct credentials *credentials, const char *caller,
                          const Subscription *old, struct error *err)
{
    const OidcToken *token = old->push_config->oidc_token;
    for (size_t i = 0; token && i < credentials->account_count; i++)
        if (covers(&credentials->accounts[i], token->service_account_email) &&
            !check_account(credentials, caller, token->service_account_email, err))
            return false;
    for (size_t i = 0; old->delivery && i < old->delivery->n_credentials; i++) {
        const char *name = old->delivery->credentials[i];
        if (credentials_find(credentials, name) &&
            !borrowing_check_credential(credentials, caller, name, err))
            return false;
    }
    return true;
}

bool borrowing_check(const struct credentials *credentials, const char *caller,
                     const Subscription *old, const Subscription *subscription, struct error *err)
{
    if (old && sends_the_same(old, subscription))
        return true;
    if (old && !check_carried(credentials, caller, old, err))
        return false;
    const OidcToken *token = subscription->push_config->oidc_token;
    if (token && !check_account(credentials, caller, token->service_account_email, err))
        return false;
    const Delivery *delivery = subscription->delivery;
    for (size_t i = 0; delivery && i < delivery->n_credentials; i++)
        if (!borrowing_check_credential(credentials, caller, delivery->credentials[i], err))
            return false;
    return credentials_check(credentials, subscription, err);
}
