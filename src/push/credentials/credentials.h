/* credentials.h - all that a configuration offers for proving the gateway to endpoints.
 * It is immutable once loaded, and shared by all threads. Subscriptions name what they use. */
#pragma once

#include "model/resources.pb-c.h"
#include "push/credentials/oidc.h"
#include "push/credentials/token_source.h"
#include "push/credentials/webhook.h"
#include "push/transport/identity.h"

/* The API's callers who may attach something to a subscription. */
struct grantees {
    char *const *members;
    size_t count;
};

enum credential_kind {
    CREDENTIAL_HEADER, /* bearer and basic too */
    CREDENTIAL_TOKEN,
    CREDENTIAL_MUTUAL_TLS,
    CREDENTIAL_WEBHOOK_SECRETS,
    CREDENTIAL_WEBHOOK_MASTER, /* from which each subscription has a secret of its own */
};

struct credential {
    const char *name;
    enum credential_kind kind;
    struct grantees granted_to;

    const char *header, *value; /* `header` is also set for a token */
    const char *hidden[2];      /* what in `value` is secret, and what that encodes, or NULL */
    struct token_source source;
    const char *audience; /* of a Google ID token; "" for the endpoint's URL */
    struct identity *identity;
    struct webhook_secret *secrets; /* or the one master key */
    size_t secret_count;
};

struct service_account {
    const char *email; /* "*" for any */
    struct grantees granted_to;
};

/* A push endpoint that has a ${reference} in the file. */
struct secret_url {
    const char *written, *expanded;
    const char *hidden; /* what its references brought in, as a list for scrub_text() */
    size_t hidden_size;
};

/* The arrays and texts are in the configuration's arena. */
struct credentials {
    struct credential *named; /* sorted */
    size_t count;
    struct secret_url *urls; /* sorted */
    size_t url_count;

    struct oidc oidc;
    bool generates_key; /* `oidc` gets its key when the gateway starts to serve */
    struct service_account *accounts;
    size_t account_count;
};

void credentials_sort(struct credentials *credentials);

/* NULL if there is none of that name. */
const struct credential *credentials_find(const struct credentials *credentials, const char *name);

/* NULL if the file has no endpoint that is written so. */
const struct secret_url *credentials_find_url(const struct credentials *credentials,
                                              const char *written);

/* The subscription's credential of a kind that it can have only once, or NULL. */
const struct credential *credentials_of_kind(const struct credentials *credentials,
                                             const Subscription *subscription,
                                             enum credential_kind kind);

/* Whether all that a valid subscription names exists, and can be used together. An error starts
 * with the path of the field at fault. */
bool credentials_check(const struct credentials *credentials, const Subscription *subscription,
                       struct error *err);

void credentials_clear(struct credentials *credentials);
