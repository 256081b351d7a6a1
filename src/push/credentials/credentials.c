#include "push/credentials/credentials.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "model/header.h"
#include "model/stand_in.h"
#include "model/url.h"

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct credential *)left)->name,
                  ((const struct credential *)right)->name);
}

static int compare_urls(const void *left, const void *right)
{
    return strcmp(((const struct secret_url *)left)->written,
                  ((const struct secret_url *)right)->written);
}

void credentials_sort(struct credentials *credentials)
{
    if (credentials->count > 1)
        qsort(credentials->named, credentials->count, sizeof(struct credential), compare_names);
    if (credentials->url_count > 1)
        qsort(credentials->urls, credentials->url_count, sizeof(struct secret_url), compare_urls);
}

const struct credential *credentials_find(const struct credentials *credentials, const char *name)
{
    if (credentials->count == 0)
        return NULL;
    return bsearch(&(struct credential){.name = name}, credentials->named, credentials->count,
                   sizeof(struct credential), compare_names);
}

const struct secret_url *credentials_find_url(const struct credentials *credentials,
                                              const char *written)
{
    if (credentials->url_count == 0)
        return NULL;
    return bsearch(&(struct secret_url){.written = written}, credentials->urls,
                   credentials->url_count, sizeof(struct secret_url), compare_urls);
}

const struct credential *credentials_of_kind(const struct credentials *credentials,
                                             const Subscription *subscription,
                                             enum credential_kind kind)
{
    const Delivery *delivery = subscription->delivery;
    for (size_t i = 0; delivery && i < delivery->n_credentials; i++) {
        const struct credential *each = credentials_find(credentials, delivery->credentials[i]);
        if (each && each->kind == kind)
            return each;
    }
    return NULL;
}

static bool sets_header(const struct credential *credential, const char *name)
{
    size_t size = strlen(name);
    if (credential->secrets)
        return header_names_match(name, size, "webhook-id") ||
               header_names_match(name, size, "webhook-timestamp") ||
               header_names_match(name, size, "webhook-signature");
    return credential->header && header_names_match(name, size, credential->header);
}

static bool clash(const struct credential *left, const struct credential *right)
{
    if (left->header || right->header)
        return left->header ? sets_header(right, left->header) : sets_header(left, right->header);
    return left->kind == right->kind && left->kind != CREDENTIAL_WEBHOOK_SECRETS;
}

/* What is wrong with the subscription's credential at `index`, or NULL. */
static const char *find_fault(const struct credentials *credentials,
                              const Subscription *subscription, size_t index)
{
    const Delivery *delivery = subscription->delivery;
    const PushConfig *push = subscription->push_config;
    const struct credential *credential =
        credentials_find(credentials, delivery->credentials[index]);
    if (!credential)
        return "is not among the configuration's credentials";
    if (credential->identity && url_is_plaintext(push->push_endpoint))
        return "is for mutual TLS, which needs an https:// endpoint";
    if (push->oidc_token && sets_header(credential, "Authorization"))
        return "sets Authorization, as push_config.oidc_token does";
    for (size_t i = 0; i < delivery->n_headers; i++)
        if (sets_header(credential, delivery->headers[i]->key))
            return "sets a header that delivery.headers has too";
    for (size_t i = 0; i < index; i++)
        if (clash(credential, credentials_find(credentials, delivery->credentials[i])))
            return "does the same job as one before it in the list";
    return NULL;
}

bool credentials_check(const struct credentials *credentials, const Subscription *subscription,
                       struct error *err)
{
    if (stand_in_written(subscription))
        return error_invalid(err,
                             "push_config.push_endpoint has a ${reference}, and the gateway's file "
                             "declares no endpoint that is written the same way");
    if (subscription->push_config->oidc_token && credentials->oidc.key_count == 0 &&
        !credentials->generates_key)
        return error_invalid(err, "push_config.oidc_token needs a signing key: set oidc.key_files");
    const Delivery *delivery = subscription->delivery;
    for (size_t i = 0; delivery && i < delivery->n_credentials; i++) {
        const char *fault = find_fault(credentials, subscription, i);
        if (fault)
            return error_invalid(err, "delivery.credentials[%zu] %s", i, fault);
    }
    return true;
}

void credentials_clear(struct credentials *credentials)
{
    for (size_t i = 0; i < credentials->count; i++) {
        EVP_PKEY_free(credentials->named[i].source.key);
        identity_free(credentials->named[i].identity);
    }
    oidc_clear(&credentials->oidc);
}
