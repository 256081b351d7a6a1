#include "redis/link.h"

#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "redis/connection.h"
#include "redis/inspect.h"

enum {
    MAX_RESENDS = 3
};

/* Each stage's commands are answered before the next begins, so that a server which is refused
 * is left untouched. */
enum stage {
    STAGE_INSPECTING,
    STAGE_PREPARING,
    STAGE_READY,
    STAGE_REFUSED,
};

struct redis_link {
    struct redis_link_setup setup;
    struct redis_connection *connection;
    enum stage stage;

    /* When the server has forgotten its scripts, the commands that it turned back wait for the
     * pipeline to empty, and new ones wait behind them, which keeps their order. */
    struct redis_command *turned_back, *held;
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
    {"ERR max number of clients", STATUS_UNAVAILABLE, true},
};

static bool is_error(const redisReply *reply, const char *prefix)
{
    return reply->type == REDIS_REPLY_ERROR && strncmp(reply->str, prefix, strlen(prefix)) == 0;
}

static const struct passing_error *find_passing_error(const redisReply *reply)
{
    for (size_t i = 0; i < COUNT_OF(passing_errors); i++)
        if (is_error(reply, passing_errors[i].prefix))
            return &passing_errors[i];
    return NULL;
}

static void refuse(struct redis_link *link, const struct error *err)
{
    link->stage = STAGE_REFUSED;
    redis_connection_abort(link->connection, err);
}

/* The steps of setting up get error replies as replies, and no call for a lost connection. */
static void send_step(struct redis_link *link, struct redis_command *command, redis_done_fn *check)
{
    command->done = check;
    command->arg = link;
    redis_connection_send(link->connection, command);
}

static void check_accepted(void *arg, const redisReply *reply, UNUSED const struct error *none)
{
    if (reply->type != REDIS_REPLY_ERROR)
        return;
    struct error err;
    if (is_error(reply, "NOAUTH "))
        error_set(&err, STATUS_FAILED_PRECONDITION,
                  "it needs a password: put one in redis.url, as in redis://:PASSWORD@HOST");
    else if (is_error(reply, "NOPERM "))
        error_set(&err, STATUS_FAILED_PRECONDITION, "widen the user's ACL: %s", reply->str);
    else
        error_set(&err, STATUS_FAILED_PRECONDITION, "it answered: %s", reply->str);
    refuse(arg, &err);
}

/* The reply is not quoted, because a server without AUTH would repeat the password in it. */
static void check_signed_in(void *arg, const redisReply *reply, UNUSED const struct error *none)
{
    if (reply->type != REDIS_REPLY_ERROR)
        return;
    struct error err;
    error_set(&err, STATUS_FAILED_PRECONDITION,
              "it refused the user or password: correct them in redis.url");
    refuse(arg, &err);
}

static void check_info(void *arg, const redisReply *reply, const struct error *none)
{
    struct redis_link *link = arg;
    struct error err;
    check_accepted(link, reply, none);
    if (!redis_inspect_info(reply->str ? reply->str : "", link->setup.target->accepted, &err))
        refuse(link, &err);
}

static void check_fsync(void *arg, const redisReply *reply, UNUSED const struct error *none)
{
    struct redis_link *link = arg;
    struct error err;
    if (!redis_inspect_fsync(reply, link->setup.target->accepted, &err))
        refuse(link, &err);
}

static struct redis_command *command_of(const char *name, const char *first, const char *second)
{
    struct redis_command *command = redis_command(name);
    if (first)
        redis_add_text(command, first);
    if (second)
        redis_add_text(command, second);
    return command;
}

static void inspect(struct redis_link *link)
{
    const struct redis_target *target = link->setup.target;
    if (target->url.password)
        send_step(link, command_of("AUTH", target->url.user, target->url.password),
                  check_signed_in);
    send_step(link, redis_command("INFO"), check_info);
    if (target->accepted != REDIS_DURABILITY_NONE)
        send_step(link, command_of("CONFIG", "GET", REDIS_FSYNC_SETTINGS), check_fsync);
}

static void load_scripts(struct redis_link *link, redis_done_fn *check)
{
    for (const struct redis_script *const *script = link->setup.scripts; *script; script++)
        send_step(link, command_of("SCRIPT", "LOAD", (*script)->source), check);
}

static void prepare(struct redis_link *link)
{
    if (link->setup.channel) {
        send_step(link, command_of("SUBSCRIBE", link->setup.channel, NULL), check_accepted);
        return;
    }
    if (link->setup.target->url.database != 0) {
        struct redis_command *command = redis_command("SELECT");
        redis_add_number(command, link->setup.target->url.database);
        send_step(link, command, check_accepted);
    }
    load_scripts(link, check_accepted);
}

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
        link->setup.ready(link->setup.arg);
    }
}

static void finish_with_error(struct redis_link *link, struct redis_command *command,
                              const redisReply *reply)
{
    const struct passing_error *passing = find_passing_error(reply);
    struct error err;
    error_set(&err, passing ? passing->status : STATUS_INTERNAL, "Redis answered: %s", reply->str);
    if (passing && passing->reconnect)
        redis_connection_abort(link->connection, &err);
    redis_command_finish(command, NULL, &err);
}

static void reload_and_resend(struct redis_link *link)
{
    load_scripts(link, NULL);
    struct redis_command *waiting = link->turned_back, *command, *next;
    DL_CONCAT(waiting, link->held);
    link->turned_back = link->held = NULL;
    DL_FOREACH_SAFE(waiting, command, next)
        redis_connection_send(link->connection, command);
}

static void on_reply(void *arg, struct redis_command *command, const redisReply *reply)
{
    struct redis_link *link = arg;
    if (link->stage != STAGE_READY)
        on_step_reply(link, command, reply);
    else if (reply->type != REDIS_REPLY_ERROR)
        redis_command_finish(command, reply, NULL);
    else if (command->is_script && is_error(reply, "NOSCRIPT ") && command->resends++ < MAX_RESENDS)
        DL_APPEND(link->turned_back, command);
    else
        finish_with_error(link, command, reply);

    if (link->turned_back && redis_connection_is_idle(link->connection))
        reload_and_resend(link);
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
    link->setup = *setup;
    link->connection = redis_connection_open(base, setup->target, &handler);
    inspect(link);
    return link;
}

void redis_link_send(struct redis_link *link, struct redis_command *command)
{
    if (link->turned_back)
        DL_APPEND(link->held, command);
    else
        redis_connection_send(link->connection, command);
}

struct redis_command *redis_link_close(struct redis_link *link)
{
    if (!link)
        return NULL;
    struct redis_command *unfinished = link->turned_back, *command;
    struct redis_command *unanswered = redis_connection_close(link->connection);
    if (link->stage != STAGE_READY)
        DL_FOREACH(unanswered, command)
            command->done = NULL;
    DL_CONCAT(unfinished, unanswered);
    DL_CONCAT(unfinished, link->held);
    free(link);
    return unfinished;
}
