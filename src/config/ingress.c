/* ingress.c - the `ingress` section. */
#include <ctype.h>
#include <string.h>

#include "api/ingress_routes.h"
#include "base/text.h"
#include "config/loader.h"
#include "model/header.h"
#include "model/names.h"
#include "model/target.h"

#define MOST_ROUTES 1000
#define MOST_HEADERS 64

static const char *const reserved_paths[] = {"/v1",      "/healthz",     "/readyz",
                                             "/metrics", "/.well-known", "/oauth2"};

/* The route being loaded. */
struct draft {
    struct loader *loader;
    const struct ingress_routes *earlier;
    struct ingress_route *route;
    const IngressSettings *written;
    const char *key; /* "ingress[N]" */
};

static bool is_written(const struct draft *draft, const char *field)
{
    return loader_has(draft->loader,
                      arena_printf(&draft->loader->document.arena, "%s.%s", draft->key, field));
}

static bool load_path(struct draft *draft)
{
    char *path = draft->written->path;
    size_t size = strlen(path);
    if (size > 0 && path[size - 1] == '/')
        path[--size] = '\0';
    draft->route->path = path;
    if (size == 0 || target_path_refusal(path, size))
        return REFUSE(draft->loader, "%s.path must be a path below the root, such as /orders",
                      draft->key);
    for (size_t i = 0; i < COUNT_OF(reserved_paths); i++)
        if (ingress_path_covers(reserved_paths[i], path))
            return REFUSE(draft->loader, "%s.path is under %s, which the gateway uses itself",
                          draft->key, reserved_paths[i]);
    if (strncmp(path, "/google.", strlen("/google.")) == 0)
        return REFUSE(draft->loader, "%s.path starts as gRPC's paths do", draft->key);
    const struct ingress_route *covering = ingress_routes_find(draft->earlier, path);
    return !covering || strcmp(covering->path, path) != 0 ||
           REFUSE(draft->loader, "%s.path is that of an earlier route", draft->key);
}

static bool load_topic(struct draft *draft)
{
    const struct config *config = draft->loader->config;
    const char *topic = draft->route->topic = draft->written->topic;
    if (strchr(topic, '/'))
        return name_check(topic, KIND_TOPIC, draft->loader->err) ||
               REFUSE(draft->loader, "%s.topic: %s", draft->key, draft->loader->err->message);
    draft->route->topic = arena_printf(&draft->loader->config->arena, "projects/%s/topics/%s",
                                       config->project ? config->project : "", topic);
    for (size_t i = 0; i < config->topic_count; i++)
        if (strcmp(config->topics[i]->name, draft->route->topic) == 0)
            return true;
    return REFUSE(draft->loader,
                  "%s.topic must be one of this file's topics, or the full name of one that exists",
                  draft->key);
}

/* Puts it in lower case. */
static bool load_header(struct draft *draft, const char *field, char *name)
{
    size_t size = strlen(name);
    for (size_t i = 0; i < size; i++)
        name[i] = (char)tolower((unsigned char)name[i]);
    if (!header_is_name(name, size))
        return REFUSE(draft->loader, "%s.%s must be the name of a header", draft->key, field);
    return (!header_is_reserved(name, size) && !header_names_match(name, size, "authorization")) ||
           REFUSE(draft->loader, "%s.%s is a header that is never stored or passed on", draft->key,
                  field);
}

static bool load_headers(struct draft *draft)
{
    const IngressSettings *written = draft->written;
    struct ingress_route *route = draft->route;
    route->headers = written->headers;
    route->header_count = written->n_headers;
    route->ordering_key_header = written->ordering_key_header;
    route->idempotency_key_header = written->idempotency_key_header;
    if (written->n_headers > MOST_HEADERS)
        return REFUSE(draft->loader, "%s.headers may list %d at most", draft->key, MOST_HEADERS);
    for (size_t i = 0; i < written->n_headers; i++)
        if (!load_header(draft, arena_printf(&draft->loader->document.arena, "headers[%zu]", i),
                         written->headers[i]))
            return false;
    return (!written->ordering_key_header[0] ||
            load_header(draft, "ordering_key_header", written->ordering_key_header)) &&
           (!written->idempotency_key_header[0] ||
            load_header(draft, "idempotency_key_header", written->idempotency_key_header));
}

static bool load_reply(struct draft *draft)
{
    const IngressReplySettings *written = draft->written->reply;
    struct ingress_reply *reply = &draft->route->reply;
    *reply = (struct ingress_reply){202, "application/json",
                                    "{\"messageId\":\"" INGRESS_MESSAGE_ID "\"}\n"};
    if (!written)
        return true;
    if (is_written(draft, "reply.status"))
        reply->status = written->status;
    bool has_no_body = reply->status == 204 || reply->status == 205;
    if (is_written(draft, "reply.body") || has_no_body) {
        reply->body = written->body;
        reply->content_type = "text/plain; charset=UTF-8";
    }
    if (written->content_type[0])
        reply->content_type = written->content_type;

    if (reply->status / 100 != 2)
        return REFUSE(draft->loader, "%s.reply.status must be from 200 to 299", draft->key);
    if (has_no_body && reply->body[0])
        return REFUSE(draft->loader, "%s.reply.body cannot go with the status %d", draft->key,
                      reply->status);
    return header_is_value(reply->content_type, strlen(reply->content_type)) ||
           REFUSE(draft->loader, "%s.reply.content_type must be one line", draft->key);
}

static bool load_logins(struct draft *draft)
{
    struct ingress_route *route = draft->route;
    route->logins = ARENA_ARRAY(&draft->loader->config->arena, struct token_digest,
                                draft->written->n_basic_auth);
    for (size_t i = 0; i < draft->written->n_basic_auth; i++) {
        const LoginSettings *login = draft->written->basic_auth[i];
        if (!login->username[0] || strchr(login->username, ':') || !login->password[0])
            return REFUSE(draft->loader,
                          "%s.basic_auth[%zu] needs a username with no colon, and a password",
                          draft->key, i);
        const char *plain =
            arena_printf(&draft->loader->document.arena, "%s:%s", login->username, login->password);
        struct buffer encoded = {0};
        text_add_base64(&encoded, plain, strlen(plain));
        route->logins[route->login_count++] = token_digest(buffer_text(&encoded));
        buffer_clear(&encoded);
    }
    return true;
}

static bool load_senders(struct draft *draft)
{
    struct loader *loader = draft->loader;
    const IngressSettings *written = draft->written;
    struct ingress_route *route = draft->route;
    route->is_open = written->open;
    route->source_count = written->n_sources;
    route->sources = ARENA_ARRAY(&loader->config->arena, struct address_range, written->n_sources);
    for (size_t i = 0; i < written->n_sources; i++)
        if (!address_range_parse(written->sources[i], &route->sources[i], loader->err))
            return REFUSE(loader, "%s.sources[%zu]: %s", draft->key, i, loader->err->message);

    bool is_guarded = written->n_sources + written->n_basic_auth > 0;
    if (written->open && is_guarded)
        return REFUSE(loader, "%s.open lets anyone in, so basic_auth and sources would do nothing",
                      draft->key);
    if (!written->open && !is_guarded && !loader->config->has_auth)
        return REFUSE(
            loader,
            "%s must say who may send: basic_auth, sources, the gateway's `auth`, or `open: true`",
            draft->key);
    return load_logins(draft);
}

bool load_ingress(struct loader *loader)
{
    const Settings *settings = loader->settings;
    if (settings->n_ingress > MOST_ROUTES)
        return REFUSE(loader, "ingress may list %d routes at most", MOST_ROUTES);
    struct ingress_routes *routes = ARENA_NEW(&loader->config->arena, struct ingress_routes);
    routes->list = ARENA_ARRAY(&loader->config->arena, struct ingress_route, settings->n_ingress);
    for (; routes->count < settings->n_ingress; routes->count++) {
        struct draft draft = {loader, routes, &routes->list[routes->count],
                              settings->ingress[routes->count],
                              arena_printf(&loader->document.arena, "ingress[%zu]", routes->count)};
        if (!load_path(&draft) || !load_topic(&draft) || !load_headers(&draft) ||
            !load_reply(&draft) || !load_senders(&draft))
            return false;
    }
    loader->config->ingress = routes;
    return true;
}
