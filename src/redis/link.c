#include "redis/link.h"

#include <utlist.h>

#include "base/memory.h"
#include "redis/connection.h"
#include "redis/replicas.h"

/* Each stage's commands are answered before the next begins, so that a server which is refused
 * is left untouched. */
enum stage {
    STAGE_INSPECTING,
    STAGE_PREPARING,
    STAGE_READY,
    STAGE_REFUSED,
};

struct redis_link {
    struct event_base *base;
    struct redis_link_setup setup;
    struct redis_connection *connection;
    enum stage stage;
    struct redis_replicas *replicas; /* once ready, if it waits for any */
    int scripts_loading;             /* since the server forgot them */
};

/* Errors that say nothing against the command. After some, only a new connection can help. */
static const struct passing_error {
    const char *prefix;
    enum status status;
    bool reconnect;
} passing_errors[] = {
    {"OOM ", STATUS_RESOURCE_EXHAUSTED, false},
    {"LOADING ", STATUS_UNAVAILABLE, true},
    {"READONLY ", STATUS_UNAVAILABLE, true},
    {"MASTERDOWN ", STATUS_UNAVAILABLE, true},
    {"MISCONF ", STATUS_UNAVAILABLE, false},
    {"NOREPLICAS ", STATUS_UNAVAILABLE, false},
    {"BUSY ", STATUS_UNAVAILABLE, false},
    {"CLUSTERDOWN ", STATUS_UNAVAILABLE, false},
    {"MOVED ", STATUS_UNAVAILABLE, false},
    {"ASK ", STATUS_UNAVAILABLE, false},
    {"TRYAGAIN ", STATUS_UNAVAILABLE, false},
    {"ERR max number of clients", STATUS_UNAVAILABLE, true},
};

static const struct passing_error *find_passing_error(const redisReply *reply)
{
    for (size_t i = 0; i < COUNT_OF(passing_errors); i++)
        if (redis_reply_is_error(reply, passing_errors[i].prefix))
            return &passing_errors[i];
    return NULL;
}

static void refuse(struct redis_link *link, const struct error *err)
{
    link->stage = STAGE_REFUSED;
    redis_connection_abort(link->connection, err);
}

/* The steps of setting up get error replies as replies. */
static void send_step(struct redis_link *link, struct redis_command *command, redis_done_fn *check)
{
    redis_connection_send(link->connection, redis_command_then(command, check, link));
}

static void check_accepted(void *arg, const redisReply *reply, UNUSED const struct error *none)
{
    struct redis_link *link = arg;
    if (reply->type != REDIS_REPLY_ERROR)
        return;
    struct error err;
    if (redis_reply_is_error(reply, "NOAUTH "))
        error_set(&err, STATUS_FAILED_PRECONDITION, "it needs a password: put one in %s",
                  link->setup.role == REDIS_ROLE_SENTINEL
                      ? "redis.sentinel_password"
                      : "redis.url, as in redis://:PASSWORD@HOST");
    else if (redis_reply_is_error(reply, "NOPERM "))
        error_set(&err, STATUS_FAILED_PRECONDITION, "widen the user's ACL: %s", reply->str);
    else
        error_set(&err, STATUS_FAILED_PRECONDITION, "it answered: %s", reply->str);
    refuse(link, &err);
}

/* The reply is not quoted, because a server without AUTH would repeat the password in it. */
static void check_signed_in(void *arg, const redisReply *reply, UNUSED const struct error *none)
{
    struct redis_link *link = arg;
    if (reply->type != REDIS_REPLY_ERROR)
        return;
    struct error err;
    error_set(
        &err, STATUS_FAILED_PRECONDITION, "it refused the user or password: correct them in %s",
        link->setup.role == REDIS_ROLE_SENTINEL ? "redis.sentinel_user and redis.sentinel_password"
                                                : "redis.url");
    refuse(link, &err);
}

static void check_info(void *arg, const redisReply *reply, const struct error *none)
{
    struct redis_link *link = arg;
    struct error err;
    check_accepted(link, reply, none);
    if (!redis_inspect_info(reply->str ? reply->str : "", link->setup.role,
                            link->setup.target->accepted, &err))
        refuse(link, &err);
}

static void check_fsync(void *arg, const redisReply *reply, UNUSED const struct error *none)
{
    struct redis_link *link = arg;
    struct error err;
    if (!redis_inspect_fsync(reply, link->setup.target->accepted, &err))
        refuse(link, &err);
}

static void inspect(struct redis_link *link)
{
    const struct redis_target *target = link->setup.target;
    if (target->url.password)
        send_step(link, redis_command_of("AUTH", target->url.user, target->url.password),
                  check_signed_in);
    if (link->setup.role == REDIS_ROLE_SENTINEL || link->setup.role == REDIS_ROLE_GUIDE) {
        send_step(link, redis_command("PING"), check_accepted);
        return;
    }
    send_step(link, redis_command("INFO"), check_info);
    if (target->accepted != REDIS_DURABILITY_NONE)
        send_step(link, redis_command_of("CONFIG", "GET", REDIS_FSYNC_SETTINGS), check_fsync);
}

/* Returns how many there are. */
static int load_scripts(struct redis_link *link, redis_done_fn *check)
{
    const struct redis_script *const *scripts = link->setup.scripts;
    int count = 0;
    for (; scripts && scripts[count]; count++)
        send_step(link, redis_command_of("SCRIPT", "LOAD", scripts[count]->source), check);
    return count;
}

static void prepare(struct redis_link *link)
{
    if (link->setup.channel) {
        send_step(link, redis_command_of("SUBSCRIBE", link->setup.channel, NULL), check_accepted);
        return;
    }
    if (link->setup.target->url.database != 0 && link->setup.scripts) {
        struct redis_command *command = redis_command("SELECT");
        redis_add_number(command, link->setup.target->url.database);
        send_step(link, command, check_accepted);
    }
    load_scripts(link, check_accepted);
}

static redis_release_fn finish;

static void on_step_reply(struct redis_link *link, struct redis_command *step,
                          const redisReply *reply)
{
    if (find_passing_error(reply)) {
        struct error err;
        error_set(&err, STATUS_UNAVAILABLE, "%s", reply->str);
        refuse(link, &err);
    }
    redis_command_finish(step, reply, NULL);

    if (link->stage == STAGE_INSPECTING && redis_connection_is_idle(link->connection)) {
        link->stage = STAGE_PREPARING;
        prepare(link);
    }
    if (link->stage == STAGE_PREPARING && redis_connection_is_idle(link->connection)) {
        link->stage = STAGE_READY;
        if (link->setup.min_replicas > 0)
            link->replicas = redis_replicas_new(
                link->base, redis_target_describe(link->setup.target), link->connection,
                link->setup.min_replicas, link->setup.awaited_replicas, finish, link);
        link->setup.ready(link->setup.arg);
    }
}

static void on_reloaded(void *arg, UNUSED const redisReply *reply, UNUSED const struct error *err)
{
    ((struct redis_link *)arg)->scripts_loading--;
}

static void finish(void *arg, struct redis_command *command, const redisReply *reply)
{
    struct redis_link *link = arg;
    if (reply->type != REDIS_REPLY_ERROR) {
        redis_command_finish(command, reply, NULL);
        return;
    }
    const struct passing_error *passing = find_passing_error(reply);
    struct error err;
    error_set(&err, passing ? passing->status : STATUS_INTERNAL, "Redis answered: %s", reply->str);
    if (passing && passing->reconnect)
        redis_connection_abort(link->connection, &err);
    if (redis_reply_is_error(reply, "NOSCRIPT ") && link->scripts_loading == 0)
        link->scripts_loading = load_scripts(link, on_reloaded);
    redis_command_finish(command, reply, &err);
}

static void on_reply(void *arg, struct redis_command *command, redisReply *reply)
{
    struct redis_link *link = arg;
    if (link->replicas && command->route) {
        redis_replicas_hold(link->replicas, command, reply);
        return;
    }
    if (link->stage == STAGE_READY)
        finish(link, command, reply);
    else
        on_step_reply(link, command, reply);
    freeReplyObject(reply);
}

static void on_message(void *arg, const char *text, size_t size)
{
    struct redis_link *link = arg;
    link->setup.message(link->setup.arg, text, size);
}

static void on_failed(void *arg, const struct error *err)
{
    struct redis_link *link = arg;
    link->setup.failed(link->setup.arg, err);
}

struct redis_link *redis_link_open(struct event_base *base, const struct redis_link_setup *setup)
{
    struct redis_link *link = NEW(struct redis_link);
    struct redis_connection_handler handler = {on_reply, setup->channel ? on_message : NULL,
                                               on_failed, link};
    link->base = base;
    link->setup = *setup;
    link->connection = redis_connection_open(base, setup->target, &handler);
    inspect(link);
    return link;
}

bool redis_link_accepts(const struct redis_link *link, struct error *why)
{
    return !link->replicas || redis_replicas_suffice(link->replicas, why);
}

void redis_link_send(struct redis_link *link, struct redis_command *command)
{
    if (link->replicas)
        redis_replicas_expect(link->replicas);
    redis_connection_send(link->connection, command);
}

void redis_link_abort(struct redis_link *link, const struct error *err)
{
    redis_connection_abort(link->connection, err);
}

struct redis_command *redis_link_close(struct redis_link *link)
{
    if (!link)
        return NULL;
    struct redis_command *unfinished = redis_replicas_close(link->replicas), *command;
    struct redis_command *unanswered = redis_connection_close(link->connection);
    DL_FOREACH(unanswered, command)
        if (!command->route)
            command->done = NULL;
    DL_CONCAT(unfinished, unanswered);
    free(link);
    return unfinished;
}
