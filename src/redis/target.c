#include "redis/target.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

#include "base/buffer.h"
#include "base/check.h"
#include "base/memory.h"

static char *describe(const struct redis_url *url)
{
    struct buffer text = {0};
    if (url->path) {
        buffer_printf(&text, "unix://%s", url->path);
    } else {
        buffer_add_text(&text, url->tls ? "rediss://" : "redis://");
        if (url->host)
            buffer_printf(&text, strchr(url->host, ':') ? "[%s]:%d" : "%s:%d", url->host,
                          url->port);
    }
    if (url->database != 0)
        buffer_printf(&text, url->path ? "?db=%d" : "/%d", url->database);
    buffer_text(&text);
    return text.data;
}

static bool set_up_tls(struct redis_target *target, const char *ca_file, struct error *err)
{
    if (!target->url.tls)
        return !ca_file ||
               error_set(err, STATUS_INVALID_ARGUMENT, "a CA file for Redis needs a rediss:// URL");

    SSL_CTX *tls = target->tls = SSL_CTX_new(TLS_client_method());
    CHECK(tls && SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION));
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF); /* replies carry their own lengths */
    SSL_CTX_set_read_ahead(tls, 1);
    CHECK(SSL_CTX_set_default_verify_paths(tls));
    if (!ca_file || SSL_CTX_load_verify_file(tls, ca_file))
        return true;
    ERR_clear_error();
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "Redis's CA file %s is unreadable or holds no PEM certificate", ca_file);
}

struct redis_target *redis_target_new(const char *url, const char *ca_file,
                                      enum redis_durability accepted, struct error *err)
{
    struct redis_target *target = NEW(struct redis_target);
    if (!redis_url_parse(url, &target->url, err) || !set_up_tls(target, ca_file, err)) {
        redis_target_free(target);
        return NULL;
    }
    target->accepted = accepted;
    target->description = describe(&target->url);
    return target;
}

static char *copy_text(const char *text)
{
    return text ? memory_text(text) : NULL;
}

/* Takes the host of `url`. */
static struct redis_target *derive(const struct redis_target *from, struct redis_url url,
                                   bool is_sentinel)
{
    const struct redis_replication *replication = &from->replication;
    url.user = copy_text(is_sentinel ? replication->sentinel_user : from->url.user);
    url.password = copy_text(is_sentinel ? replication->sentinel_password : from->url.password);
    url.database = is_sentinel ? 0 : from->url.database;
    url.tls = from->url.tls;
    CHECK(!from->tls || SSL_CTX_up_ref(from->tls));

    struct redis_target *target = NEW(struct redis_target);
    *target = *from;
    target->url = url;
    target->description = describe(&url);
    return target;
}

struct redis_target *redis_target_at(const struct redis_target *target, const char *host, int port)
{
    return derive(target, (struct redis_url){.host = memory_text(host), .port = port}, false);
}

struct redis_target *redis_target_peer(const struct redis_target *target, size_t index)
{
    bool is_sentinel = target->replication.master != NULL;
    struct redis_url url = {0};
    struct error err;
    CHECK(redis_url_parse_peer(target->replication.peers[index],
                               is_sentinel ? REDIS_SENTINEL_PORT : REDIS_PORT, &url, &err));
    return derive(target, url, is_sentinel);
}

bool redis_target_is_at(const struct redis_target *target, const char *host, int port)
{
    return target->url.host && target->url.port == port && strcmp(target->url.host, host) == 0;
}

int redis_target_min_replicas(const struct redis_target *target, bool in_cluster)
{
    const struct redis_replication *replication = &target->replication;
    if (replication->has_min_replicas)
        return replication->min_replicas;
    return in_cluster || replication->master ? 1 : 0;
}

void redis_target_free(struct redis_target *target)
{
    if (!target)
        return;
    redis_url_clear(&target->url);
    SSL_CTX_free(target->tls);
    free(target->description);
    free(target);
}

const char *redis_target_describe(const struct redis_target *target)
{
    return target->description;
}

int redis_target_database(const struct redis_target *target)
{
    return target->url.database;
}
