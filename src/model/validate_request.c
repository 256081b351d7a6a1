/* validate_request.c - the settings that shape a subscription's requests. */
#include "model/validate.h"

#include <string.h>

#include "model/header.h"
#include "model/policy.h"
#include "model/target.h"
#include "model/url.h"

enum {
    MAX_HEADERS = 32,
    MAX_HEADER_NAME_SIZE = 256,
    MAX_HEADER_VALUE_SIZE = 1024,
    MAX_CREDENTIALS = 8,
    MAX_CREDENTIAL_NAME_SIZE = 63,
    MAX_EMAIL_SIZE = 254,
};

bool validate_credential_name(const char *name, struct error *err)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    return (size > 0 && size <= MAX_CREDENTIAL_NAME_SIZE && !name[size]) ||
           error_invalid(err, "a credential's name is 1 to %d letters, digits, _ or -",
                         MAX_CREDENTIAL_NAME_SIZE);
}

static bool check_push(const PushConfig *push, struct error *err)
{
    if (push->pubsub_wrapper && push->no_wrapper)
        return error_invalid(err, "push_config.no_wrapper cannot go with pubsub_wrapper");
    if (!push->oidc_token)
        return true;
    const char *email = push->oidc_token->service_account_email;
    size_t size = strlen(email);
    if (!strchr(email, '@') || size > MAX_EMAIL_SIZE || !header_is_value(email, size))
        return error_invalid(
            err, "push_config.oidc_token.service_account_email must be an email address");
    return strlen(push->oidc_token->audience) <= URL_MAX_SIZE ||
           error_invalid(err, "push_config.oidc_token.audience must be at most %d bytes",
                         URL_MAX_SIZE);
}

static bool check_value(const char *value, struct error *err)
{
    size_t size = strlen(value);
    return (size <= MAX_HEADER_VALUE_SIZE && header_is_value(value, size)) ||
           error_invalid(err, "must be at most %d bytes, with no control character",
                         MAX_HEADER_VALUE_SIZE);
}

static bool check_header(Pair *const *headers, size_t index, struct error *err)
{
    const char *name = headers[index]->key;
    size_t size = strlen(name);
    if (size > MAX_HEADER_NAME_SIZE || !header_is_name(name, size))
        return error_invalid(err, "is not the name of a header");
    if (header_is_reserved(name, size))
        return error_invalid(err, "is a header that only the gateway may set");
    if (header_names_match(name, size, "Authorization"))
        return error_invalid(err, "would be stored and shown: use delivery.credentials");
    if (header_names_match(name, size, "Content-Type"))
        return error_invalid(err, "belongs in delivery.content_type");
    for (size_t i = 0; i < index; i++)
        if (header_names_match(name, size, headers[i]->key))
            return error_invalid(err, "is given twice");
    return check_value(headers[index]->value, err);
}

static bool check_headers(const Delivery *delivery, struct error *err)
{
    if (delivery->n_headers > MAX_HEADERS)
        return error_invalid(err, "delivery.headers may have %d entries at most", MAX_HEADERS);
    for (size_t i = 0; i < delivery->n_headers; i++)
        if (!check_header(delivery->headers, i, err))
            return error_invalid(err, "delivery.headers.%.80s %s", delivery->headers[i]->key,
                                 err->message);
    return true;
}

static bool check_format(const Subscription *subscription, struct error *err)
{
    const Delivery *delivery = subscription->delivery;
    const PushConfig *push = subscription->push_config;
    enum format format = policy_format(subscription);
    bool is_raw = format == FORMAT_UNWRAPPED || format == FORMAT_PASSTHROUGH;
    if (delivery->format[0] && format != FORMAT_CLOUDEVENTS && format != FORMAT_PASSTHROUGH)
        return error_invalid(err, "delivery.format must be cloudevents or passthrough");
    if (delivery->format[0] && (push->no_wrapper || (push->pubsub_wrapper && is_raw)))
        return error_invalid(err, "delivery.format cannot go with push_config.%s",
                             push->no_wrapper ? "no_wrapper" : "pubsub_wrapper");
    if (delivery->method[0] && !target_method(delivery->method, strlen(delivery->method)))
        return error_invalid(err, "delivery.method must be " TARGET_METHODS);
    /* A subscription keeps its `delivery` while it is turned to pull. */
    if (delivery->content_type[0] && !is_raw && push->push_endpoint[0])
        return error_invalid(err, "delivery.content_type is for raw bodies: it needs "
                                  "push_config.no_wrapper, or passthrough as delivery.format");
    return check_value(delivery->content_type, err) ||
           error_invalid(err, "delivery.content_type %s", err->message);
}

static bool check_credentials(const Delivery *delivery, struct error *err)
{
    if (delivery->n_credentials > MAX_CREDENTIALS)
        return error_invalid(err, "delivery.credentials may have %d entries at most",
                             MAX_CREDENTIALS);
    for (size_t i = 0; i < delivery->n_credentials; i++) {
        if (!validate_credential_name(delivery->credentials[i], err))
            return error_invalid(err, "delivery.credentials[%zu]: %s", i, err->message);
        for (size_t j = 0; j < i; j++)
            if (strcmp(delivery->credentials[i], delivery->credentials[j]) == 0)
                return error_invalid(err, "delivery.credentials[%zu] is given twice", i);
    }
    return true;
}

bool validate_request(Subscription *subscription, struct error *err)
{
    PushConfig *push = subscription->push_config;
    const OidcToken *token = push->oidc_token;
    if (token && !token->service_account_email[0] && !token->audience[0])
        push->oidc_token = NULL; /* how some clients clear it */
    const Delivery *delivery = subscription->delivery;
    return check_push(push, err) &&
           (!delivery || (check_format(subscription, err) && check_headers(delivery, err) &&
                          check_credentials(delivery, err)));
}
