#include "push/credentials/signer.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "push/credentials/scrub.h"

struct signer {
    struct error obstacle;
    bool is_broken; /* what the subscription names is not in this configuration */
    struct arena arena;
    struct buffer secrets; /* those that never change */

    const struct credential **headers;
    size_t header_count;

    struct webhook_key *webhook_keys;
    uint64_t topic;

    /* Authorization comes from one of the two that follow, if either. */
    const char *authorization, *audience;

    const struct credential *fetched;
    struct token_user *token;

    const struct oidc *oidc;
    const char *email;
    struct buffer minted;
    micros minted_at; /* since 1970, as its claims are */
};

static void add_header(struct signer *signer, const struct credential *credential)
{
    signer->headers[signer->header_count++] = credential;
    for (size_t i = 0; i < COUNT_OF(credential->hidden) && credential->hidden[i]; i++)
        scrub_note(&signer->secrets, credential->hidden[i]);
}

static void add_webhook_key(struct signer *signer, const struct webhook_secret *secret,
                            micros until)
{
    webhook_add_key(&signer->webhook_keys, secret, until);
    struct buffer text = {0};
    text_add_base64(&text, secret->bytes, secret->size);
    scrub_note(&signer->secrets, buffer_text(&text));
    buffer_clear(&text);
}

static void add_own_keys(struct signer *signer, const struct webhook_secret *master,
                         const Record *record)
{
    struct webhook_secret secret = webhook_derive(master, record->id, record->secret_salt);
    add_webhook_key(signer, &secret, NEVER);
    for (size_t i = 0; i < record->n_retiring_secrets; i++) {
        const RetiringSecret *old = record->retiring_secrets[i];
        secret = webhook_derive(master, record->id, old->salt);
        add_webhook_key(signer, &secret, old->until - clock_redis() + clock_wall());
    }
}

static void add_credential(struct signer *signer, const struct credential *credential,
                           const Record *record)
{
    const char *url = record->subscription->push_config->push_endpoint;
    switch (credential->kind) {
    case CREDENTIAL_HEADER:
        add_header(signer, credential);
        break;
    case CREDENTIAL_TOKEN:
        signer->fetched = credential;
        signer->audience = credential->audience[0]
                               ? credential->audience
                               : arena_copy(&signer->arena, url, strcspn(url, "?#"));
        break;
    case CREDENTIAL_WEBHOOK_SECRETS:
        for (size_t i = 0; i < credential->secret_count; i++)
            add_webhook_key(signer, &credential->secrets[i], NEVER);
        break;
    case CREDENTIAL_WEBHOOK_MASTER:
        add_own_keys(signer, credential->secrets, record);
        break;
    case CREDENTIAL_MUTUAL_TLS: /* the connection carries it */
        break;
    }
}

struct signer *signer_new(const struct credentials *credentials, const Record *record,
                          const struct secret_url *url, struct token_cache *tokens,
                          struct timer *wake)
{
    const Subscription *settings = record->subscription;
    const PushConfig *push = settings->push_config;
    size_t count = settings->delivery ? settings->delivery->n_credentials : 0;
    if (count == 0 && !push->oidc_token && !url)
        return NULL;

    struct signer *signer = NEW(struct signer);
    signer->is_broken = !credentials_check(credentials, settings, &signer->obstacle);
    if (signer->is_broken)
        return signer;
    if (url)
        buffer_add(&signer->secrets, url->hidden, url->hidden_size);
    signer->topic = record->slot;
    signer->headers = ARENA_ARRAY(&signer->arena, const struct credential *, count);
    for (size_t i = 0; i < count; i++)
        add_credential(signer, credentials_find(credentials, settings->delivery->credentials[i]),
                       record);
    if (signer->fetched)
        signer->token = token_join(tokens, &signer->fetched->source, signer->audience, wake);
    if (push->oidc_token) {
        const char *audience = push->oidc_token->audience;
        signer->oidc = &credentials->oidc;
        signer->email = arena_text(&signer->arena, push->oidc_token->service_account_email);
        signer->audience = arena_text(&signer->arena, audience[0] ? audience : push->push_endpoint);
    }
    return signer;
}

void signer_free(struct signer *signer)
{
    if (!signer)
        return;
    token_leave(signer->token);
    webhook_free_keys(signer->webhook_keys);
    buffer_clear(&signer->secrets);
    buffer_clear(&signer->minted);
    arena_clear(&signer->arena);
    free(signer);
}

static void mint_if_due(struct signer *signer)
{
    micros now = clock_wall();
    if (now >= signer->minted_at && now - signer->minted_at < OIDC_REUSE)
        return;
    signer->minted.size = 0;
    buffer_add_text(&signer->minted, "Bearer ");
    oidc_write_token(signer->oidc, signer->email, signer->audience, now, &signer->minted);
    signer->authorization = buffer_text(&signer->minted);
    signer->minted_at = now;
}

const char *signer_prepare(struct signer *signer, micros now, micros *retry_at)
{
    struct error *obstacle = &signer->obstacle;
    *retry_at = NEVER;
    if (signer->is_broken)
        return obstacle->message;
    if (signer->oidc)
        mint_if_due(signer);
    if (!signer->token)
        return NULL;
    signer->authorization = token_get(signer->token, &signer->fetched->source, signer->audience,
                                      now, retry_at, obstacle);
    if (signer->authorization)
        return NULL;
    error_set(obstacle, obstacle->status, "%s: %s", signer->fetched->name, obstacle->message);
    return obstacle->message;
}

void signer_sign(struct signer *signer, uint64_t message_id, struct request *request,
                 struct buffer *secrets)
{
    buffer_add(secrets, signer->secrets.data, signer->secrets.size);
    for (size_t i = 0; i < signer->header_count; i++)
        request_set_text(request, signer->headers[i]->header, signer->headers[i]->value);
    if (signer->authorization) {
        request_set_text(request, "Authorization", signer->authorization);
        scrub_note(secrets, signer->authorization + strlen("Bearer "));
    }
    if (signer->webhook_keys)
        webhook_sign(signer->webhook_keys, signer->topic, message_id, clock_wall(), request);
}

void signer_note_rejection(struct signer *signer, micros sent_at, micros now)
{
    if (signer->token)
        token_reject(signer->token, sent_at, now);
}
