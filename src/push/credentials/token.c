#include "push/credentials/token.h"

#include <uthash.h>
#include <utlist.h>

#include "base/memory.h"
#include "model/url.h"
#include "push/credentials/token_schedule.h"
#include "telemetry/log.h"

#define FETCH_TIMEOUT (10 * SECOND)

struct token {
    struct token_cache *cache;
    struct buffer key;
    struct token_user *users;
    UT_hash_handle hh;

    char *authorization;
    micros arrived_at;
    struct token_schedule schedule;
    struct error failure; /* of the last fetch, if the schedule counts any */

    struct channel *channel; /* during a fetch */
    struct request request;
    struct buffer reply;
    micros asked_at;
    bool wants_id_token;
};

struct token_user {
    struct token *token;
    struct timer *wake;
    bool has_rejected; /* the token in hand */
    struct token_user *prev, *next;
};

struct token_user *token_join(struct token_cache *cache, const struct token_source *source,
                              const char *audience, struct timer *wake)
{
    struct buffer key = {0};
    token_source_describe(source, audience, &key);
    struct token *token;
    HASH_FIND(hh, cache->tokens, key.data, key.size, token);
    if (token) {
        buffer_clear(&key);
    } else {
        token = NEW(struct token);
        *token = (struct token){.cache = cache, .key = key, .wants_id_token = source->key};
        HASH_ADD_KEYPTR(hh, cache->tokens, key.data, key.size, token);
    }
    struct token_user *user = NEW(struct token_user);
    *user = (struct token_user){.token = token, .wake = wake};
    DL_APPEND(token->users, user);
    return user;
}

static void end_fetch(struct token *token)
{
    channel_free(token->channel);
    token->channel = NULL;
    request_clear(&token->request);
    buffer_clear(&token->reply);
}

void token_leave(struct token_user *user)
{
    if (!user)
        return;
    struct token *token = user->token;
    DL_DELETE(token->users, user);
    free(user);
    if (token->users)
        return;
    HASH_DEL(token->cache->tokens, token);
    end_fetch(token);
    buffer_clear(&token->key);
    free(token->authorization);
    free(token);
}

static bool take_reply(struct token *token, const struct outcome *outcome, micros now)
{
    if (outcome->kind != OUTCOME_REPLIED)
        return error_set(&token->failure, STATUS_UNAVAILABLE, "%s", outcome->reason);
    micros lifetime;
    char *text = token_source_read(token->wants_id_token, outcome->status,
                                   buffer_text(&token->reply), &lifetime, &token->failure);
    if (!text)
        return false;
    bool is_usable = token_schedule_fetched(&token->schedule, token->asked_at, lifetime, now);
    if (is_usable) {
        free(token->authorization);
        token->authorization = memory_printf("Bearer %s", text);
        token->arrived_at = now;
    }
    free(text);
    return is_usable ||
           error_set(&token->failure, STATUS_UNAVAILABLE, "its token had expired on arrival");
}

static void on_reply(void *arg, const struct outcome *outcome)
{
    struct token *token = arg;
    micros now = clock_now();
    bool is_new = take_reply(token, outcome, now);
    if (!is_new) {
        token_schedule_failed(&token->schedule, now);
        log_warning("token fetch failed", LOG_TEXT("error", token->failure.message));
    }
    end_fetch(token);
    for (struct token_user *user = token->users; user; user = user->next) {
        user->has_rejected &= !is_new;
        timer_soon(user->wake);
    }
}

static void on_room(void *arg)
{
    struct token *token = arg;
    token->asked_at = clock_now();
    channel_post(token->channel, &token->request, FETCH_TIMEOUT, on_reply, token);
}

static void start_fetch(struct token *token, const struct token_source *source,
                        const char *audience)
{
    struct egress_class class = {.confined = url_is_plaintext(source->url)};
    token->channel = channel_new(token->cache->sender, source->url, class, NULL, HTTP_1_1);
    token_source_request(source, audience, clock_wall(), &token->request);
    token->request.reply = &token->reply;
    channel_wait_for_room(token->channel, on_room, token);
}

const char *token_get(struct token_user *user, const struct token_source *source,
                      const char *audience, micros now, micros *retry_at, struct error *why)
{
    struct token *token = user->token;
    const struct token_schedule *schedule = &token->schedule;
    if (!token->channel && now >= schedule->fetch_at)
        start_fetch(token, source, audience);

    /* One endpoint's 401 holds back no other, nor itself while no better token is to be had. */
    bool awaits_another = user->has_rejected && (token->channel || schedule->failures > 0);
    if (now < schedule->usable_until && !awaits_another)
        return token->authorization;

    *retry_at = token->channel ? NEVER : schedule->fetch_at;
    if (schedule->failures > 0)
        error_set(why, STATUS_UNAVAILABLE, "the token server gave no token (%s)",
                  token->failure.message);
    else
        error_set(why, STATUS_UNAVAILABLE, "a token is being fetched");
    return NULL;
}

void token_reject(struct token_user *user, micros sent_at, micros now)
{
    struct token *token = user->token;
    if (!token->authorization || sent_at < token->arrived_at)
        return; /* it carried an earlier token */
    user->has_rejected = true;
    token_schedule_rejected(&token->schedule, now);
}
