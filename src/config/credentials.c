#include "config/credentials.h"

#include <string.h>

#include "auth/borrowing.h"
#include "auth/principal.h"
#include "config/files.h"
#include "model/header.h"
#include "model/url.h"
#include "model/validate.h"

#define LONGEST_VALUE (8 * KIB)
#define LARGEST_KEY_FILE (64 * KIB)
#define MOST_WEBHOOK_SECRETS 4

/* The credential being loaded. It is already counted, so that its keys are freed on failure. */
struct draft {
    struct loader *loader;
    struct arena *arena;
    struct credential *credential;
    const char *key; /* "credentials.NAME" */
};

static const char *key_of(const struct draft *draft, const char *field)
{
    return arena_printf(&draft->loader->document.arena, "%s.%s", draft->key, field);
}

bool load_grantees(struct loader *loader, const char *key, char *const *members, size_t count,
                   struct grantees *out)
{
    const struct principals *principals = loader->config->principals;
    *out = (struct grantees){members, count};
    for (size_t i = 0; i < count; i++)
        if (strcmp(members[i], BORROWING_ANYONE) != 0 &&
            !(principals && principals_find(principals, members[i])))
            return REFUSE(loader,
                          "%s.granted_to[%zu] must be a name from auth.principals, or " //
                          BORROWING_ANYONE " for whoever can edit subscriptions",
                          key, i);
    return true;
}

bool load_key_file(struct loader *loader, const char *key, const char *path, struct buffer *out)
{
    char *absolute;
    return loader_readable_path(loader, key, path, &absolute) &&
           (files_read(absolute, LARGEST_KEY_FILE, out, loader->err) ||
            REFUSE(loader, "%s: %s", key, loader->err->message));
}

static bool check_text(const struct draft *draft, const char *field, const char *text)
{
    size_t size = strlen(text);
    return (size > 0 && size <= LONGEST_VALUE && header_is_value(text, size)) ||
           REFUSE(draft->loader, "%s must be 1 to %zu bytes, with no control character",
                  key_of(draft, field), LONGEST_VALUE);
}

static void set_header(struct draft *draft, const char *name, const char *value, const char *secret)
{
    draft->credential->kind = CREDENTIAL_HEADER;
    draft->credential->header = name;
    draft->credential->value = value;
    draft->credential->hidden[0] = secret;
}

static bool load_bearer(struct draft *draft, const BearerSettings *bearer)
{
    set_header(draft, "Authorization", arena_printf(draft->arena, "Bearer %s", bearer->token),
               bearer->token);
    return check_text(draft, "bearer.token", bearer->token);
}

static bool load_basic(struct draft *draft, const BasicSettings *basic)
{
    const char *value = token_source_basic(basic->username, basic->password, draft->arena);
    set_header(draft, "Authorization", value, value + strlen("Basic "));
    /* Some services take their key as the user, with no password. */
    draft->credential->hidden[1] = basic->password[0] ? basic->password : basic->username;
    if (strchr(basic->username, ':'))
        return REFUSE(draft->loader, "%s cannot hold a colon", key_of(draft, "basic.username"));
    return check_text(draft, "basic.username", basic->username) &&
           (!basic->password[0] || check_text(draft, "basic.password", basic->password));
}

static bool load_header(struct draft *draft, const HeaderSettings *header)
{
    size_t size = strlen(header->name);
    set_header(draft, header->name, header->value, header->value);
    if (!header_is_name(header->name, size) || header_is_reserved(header->name, size) ||
        header_names_match(header->name, size, "Content-Type"))
        return REFUSE(draft->loader,
                      "%s must be the name of a header that the gateway does not set",
                      key_of(draft, "header.name"));
    return check_text(draft, "header.value", header->value);
}

static bool finish_token(struct draft *draft, const char *url_field, const char *audience)
{
    struct credential *credential = draft->credential;
    struct error *err = draft->loader->err;
    credential->kind = CREDENTIAL_TOKEN;
    credential->header = "Authorization";
    credential->audience = audience;
    return (url_check_endpoint(credential->source.url, true, err) &&
            (!url_is_plaintext(credential->source.url) ||
             url_is_loopback(credential->source.url))) ||
           REFUSE(draft->loader,
                  "%s must be an https:// URL, or http:// to a loopback address, with no user or "
                  "password",
                  key_of(draft, url_field));
}

static bool load_oauth2(struct draft *draft, const Oauth2Settings *oauth2)
{
    static const char *const taken[] = {"grant_type", "scope", "client_id", "client_secret"};
    for (size_t i = 0; i < oauth2->n_parameters; i++)
        if (loader_choose(oauth2->parameters[i]->key, taken, COUNT_OF(taken)) >= 0)
            return REFUSE(draft->loader, "%s.%s is one that the gateway sets",
                          key_of(draft, "oauth2.parameters"), oauth2->parameters[i]->key);
    struct oauth2_client client = {
        .url = oauth2->token_url,
        .id = oauth2->client_id,
        .secret = oauth2->client_secret,
        .secret_in_body = oauth2->secret_in_body,
        .scopes = oauth2->scopes,
        .scope_count = oauth2->n_scopes,
        .parameters = oauth2->parameters,
        .parameter_count = oauth2->n_parameters,
    };
    draft->credential->source = token_source_oauth2(&client, draft->arena);
    return finish_token(draft, "oauth2.token_url", "") &&
           check_text(draft, "oauth2.client_id", client.id) &&
           check_text(draft, "oauth2.client_secret", client.secret);
}

static bool load_google(struct draft *draft, const GoogleIdTokenSettings *google)
{
    struct loader *loader = draft->loader;
    const char *key = key_of(draft, "google_id_token.key_file");
    struct buffer file = {0};
    bool valid = load_key_file(loader, key, google->key_file, &file) &&
                 (token_source_google(&draft->credential->source, buffer_text(&file), draft->arena,
                                      loader->err) ||
                  REFUSE(loader, "%s: %s", key, loader->err->message));
    buffer_clear(&file);
    return valid && finish_token(draft, "google_id_token.key_file: token_uri", google->audience);
}

static bool load_mutual_tls(struct draft *draft, const MutualTlsSettings *tls)
{
    struct loader *loader = draft->loader;
    const char *ca_key = key_of(draft, "mutual_tls.ca_file");
    char *cert, *key, *ca = NULL;
    if (!loader_readable_path(loader, key_of(draft, "mutual_tls.cert_file"), tls->cert_file,
                              &cert) ||
        !loader_readable_path(loader, key_of(draft, "mutual_tls.key_file"), tls->key_file, &key) ||
        (loader_has(loader, ca_key) && !loader_readable_path(loader, ca_key, tls->ca_file, &ca)))
        return false;
    draft->credential->kind = CREDENTIAL_MUTUAL_TLS;
    draft->credential->identity = identity_load(cert, key, ca, loader->err);
    return draft->credential->identity ||
           REFUSE(loader, "%s.%s", key_of(draft, "mutual_tls"), loader->err->message);
}

static bool load_webhooks(struct draft *draft, const WebhookSettings *webhooks)
{
    struct credential *credential = draft->credential;
    const char *key = key_of(draft, "standard_webhooks");
    bool has_master = webhooks->master_key[0];
    if (has_master == (webhooks->n_secrets > 0) || webhooks->n_secrets > MOST_WEBHOOK_SECRETS)
        return REFUSE(draft->loader, "%s needs either 1 to %d secrets or a master_key", key,
                      MOST_WEBHOOK_SECRETS);
    char *const *texts = has_master ? &webhooks->master_key : webhooks->secrets;
    credential->kind = has_master ? CREDENTIAL_WEBHOOK_MASTER : CREDENTIAL_WEBHOOK_SECRETS;
    credential->secret_count = has_master ? 1 : webhooks->n_secrets;
    credential->secrets =
        ARENA_ARRAY(draft->arena, struct webhook_secret, credential->secret_count);
    for (size_t i = 0; i < credential->secret_count; i++)
        if (!webhook_read_secret(texts[i], &credential->secrets[i]))
            return REFUSE(draft->loader,
                          "%s.%s must be %d to %d bytes in base64, as from `openssl rand -base64 "
                          "32`, with or without " WEBHOOK_PREFIX,
                          key,
                          has_master ? "master_key" : arena_printf(draft->arena, "secrets[%zu]", i),
                          WEBHOOK_LEAST_SECRET, WEBHOOK_MOST_SECRET);
    return true;
}

static bool load_kind(struct draft *draft, const CredentialSettings *written)
{
    int kinds = !!written->bearer + !!written->basic + !!written->header + !!written->oauth2 +
                !!written->google_id_token + !!written->mutual_tls + !!written->standard_webhooks;
    if (kinds != 1)
        return REFUSE(draft->loader,
                      "%s needs exactly one of bearer, basic, header, oauth2, google_id_token, "
                      "mutual_tls and standard_webhooks; a subscription can combine several",
                      draft->key);
    return written->bearer            ? load_bearer(draft, written->bearer)
           : written->basic           ? load_basic(draft, written->basic)
           : written->header          ? load_header(draft, written->header)
           : written->oauth2          ? load_oauth2(draft, written->oauth2)
           : written->google_id_token ? load_google(draft, written->google_id_token)
           : written->mutual_tls      ? load_mutual_tls(draft, written->mutual_tls)
                                      : load_webhooks(draft, written->standard_webhooks);
}

static bool load_named(struct loader *loader, const NamedCredential *written,
                       struct credential *credential)
{
    struct draft draft = {loader, &loader->config->arena, credential,
                          arena_printf(&loader->document.arena, "credentials.%.80s", written->key)};
    credential->name = written->key;
    if (!validate_credential_name(written->key, loader->err))
        return REFUSE(loader, "%s: %s", draft.key, loader->err->message);
    return load_kind(&draft, written->value) &&
           load_grantees(loader, draft.key, written->value->granted_to,
                         written->value->n_granted_to, &credential->granted_to);
}

/* A subscription is stored in Redis and shown by the API, headers and all. */
static bool check_literal_headers(struct loader *loader, size_t index)
{
    const char *key =
        arena_printf(&loader->document.arena, "subscriptions[%zu].delivery.headers", index);
    const struct node *headers = document_find(&loader->document, key);
    for (size_t i = 0; headers && i < headers->size; i++)
        if (headers->children[i].expansion)
            return REFUSE(loader,
                          "%s.%s would be stored and shown, so it cannot come from ${...}: make it "
                          "a `header` under `credentials`",
                          key, headers->children[i].key);
    return true;
}

bool load_credentials(struct loader *loader)
{
    const Settings *settings = loader->settings;
    struct credentials *all = loader->config->credentials;
    all->named = ARENA_ARRAY(&loader->config->arena, struct credential, settings->n_credentials);
    for (size_t i = 0; i < settings->n_credentials; i++)
        if (!load_named(loader, settings->credentials[i], &all->named[all->count++]))
            return false;
    credentials_sort(all);

    for (size_t i = 0; i < settings->n_subscriptions; i++) {
        if (!credentials_check(all, settings->subscriptions[i], loader->err))
            return REFUSE(loader, "subscriptions[%zu].%s", i, loader->err->message);
        if (!check_literal_headers(loader, i))
            return false;
    }
    return true;
}
