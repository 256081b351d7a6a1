#include "redis/replicas.h"

#include <utlist.h>

#include "base/memory.h"
#include "base/timer.h"
#include "redis/inspect.h"
#include "telemetry/log.h"

/* Less than a connection may be silent for. */
#define PATIENCE (3 * SECOND)

/* A replica acknowledges once a second unasked. */
#define COUNT_INTERVAL (1500 * MILLISECOND)
#define COUNT_INTERVAL_WHILE_SHORT (100 * MILLISECOND)

struct redis_replicas {
    const char *server;
    struct redis_connection *connection;
    int minimum;
    int *awaited;
    redis_release_fn *release;
    void *arg;

    int in_step;        /* how many replicas keep up, or -1 before the first count */
    micros all_seen_at; /* when there last were as many */
    int64_t mark;       /* the offset that one must have reached by the next count */
    struct timer *next_count;

    bool has_uncovered; /* commands were sent after the last WAIT */
    int asked_for;      /* by the WAIT that is under way, or 0 */
    struct timer *end_of_turn;
    struct redis_command *held;
};

static bool is_short(const struct redis_replicas *replicas)
{
    return replicas->in_step >= 0 && replicas->in_step < replicas->minimum;
}

static void set_in_step(struct redis_replicas *replicas, int count)
{
    bool was_short = is_short(replicas);
    bool some_left = count < replicas->in_step && count >= replicas->minimum;
    if (some_left || count > *replicas->awaited)
        *replicas->awaited = count;
    replicas->in_step = count;
    replicas->all_seen_at = clock_now();
    if (is_short(replicas) && !was_short)
        log_warning("too few replicas, refusing publishes", LOG_TEXT("server", replicas->server),
                    LOG_NUMBER("replicas", count));
    else if (was_short && !is_short(replicas))
        log_info("enough replicas again", LOG_TEXT("server", replicas->server));
}

static bool explain_shortage(const struct redis_replicas *replicas, int count, struct error *err)
{
    return error_set(err, STATUS_UNAVAILABLE,
                     "Redis has too few replicas in step with its primary: %d, where "
                     "redis.min_replicas is %d",
                     count, replicas->minimum);
}

static void release_held(struct redis_replicas *replicas, const struct error *shortage)
{
    struct redis_command *held = replicas->held, *command, *next;
    replicas->held = NULL;
    DL_FOREACH_SAFE(held, command, next) {
        redisReply *reply = command->reply;
        if (shortage && reply->type != REDIS_REPLY_ERROR)
            redis_command_finish(command, NULL, shortage);
        else
            replicas->release(replicas->arg, command, reply);
        freeReplyObject(reply);
    }
}

static void give_up(struct redis_replicas *replicas, const char *reason, struct error *err)
{
    error_set(err, STATUS_UNAVAILABLE, "%s", reason);
    redis_connection_abort(replicas->connection, err);
}

static void on_waited(void *arg, const redisReply *reply, const struct error *err)
{
    struct redis_replicas *replicas = arg;
    struct error failure;
    if (err) { /* as when the primary is demoted */
        give_up(replicas, err->message, &failure);
        release_held(replicas, &failure);
        return;
    }
    int count = (int)reply->integer;
    bool timed_out = count < replicas->asked_for;
    if (timed_out && count >= replicas->minimum)
        *replicas->awaited = count;
    if (timed_out && count < replicas->in_step) {
        set_in_step(replicas, count);
        replicas->mark = INT64_MAX;
    }
    replicas->asked_for = 0;
    timer_soon(replicas->end_of_turn);
    bool is_safe = count >= replicas->minimum || explain_shortage(replicas, count, &failure);
    release_held(replicas, is_safe ? NULL : &failure);
}

static void wait_if_needed(void *arg)
{
    struct redis_replicas *replicas = arg;
    if (!replicas->has_uncovered || replicas->asked_for > 0 || replicas->in_step < 0)
        return;
    replicas->has_uncovered = false;
    replicas->asked_for = MAX(*replicas->awaited, replicas->minimum);
    struct redis_command *wait = redis_command("WAIT");
    redis_add_number(wait, replicas->asked_for);
    redis_add_number(wait, PATIENCE / MILLISECOND);
    redis_connection_send(replicas->connection, redis_command_then(wait, on_waited, replicas));
}

static void on_counted(void *arg, const redisReply *reply, const struct error *err)
{
    struct redis_replicas *replicas = arg;
    struct error failure;
    if (err || !redis_inspect_equals(reply->str, "role", "master")) {
        give_up(replicas, err ? err->message : "it is no longer the primary", &failure);
        return;
    }
    int count = redis_inspect_replicas(reply->str, replicas->mark);
    if (count >= replicas->in_step || clock_now() - replicas->all_seen_at > 2 * PATIENCE)
        set_in_step(replicas, count);
    replicas->mark = redis_inspect_number(reply->str, "master_repl_offset");
    timer_set(replicas->next_count,
              is_short(replicas) ? COUNT_INTERVAL_WHILE_SHORT : COUNT_INTERVAL);
    wait_if_needed(replicas);
}

static void count_replicas(void *arg)
{
    struct redis_replicas *replicas = arg;
    struct redis_command *info = redis_command_of("INFO", "replication", NULL);
    redis_connection_send(replicas->connection, redis_command_then(info, on_counted, replicas));
}

struct redis_replicas *redis_replicas_new(struct event_base *base, const char *server,
                                          struct redis_connection *connection, int minimum,
                                          int *awaited, redis_release_fn *release, void *arg)
{
    struct redis_replicas *replicas = NEW(struct redis_replicas);
    *replicas = (struct redis_replicas){
        .server = server,
        .connection = connection,
        .minimum = minimum,
        .awaited = awaited,
        .release = release,
        .arg = arg,
        .in_step = -1,
        .next_count = timer_new(base, count_replicas, replicas),
        .end_of_turn = timer_new(base, wait_if_needed, replicas),
    };
    count_replicas(replicas);
    return replicas;
}

bool redis_replicas_suffice(const struct redis_replicas *replicas, struct error *why)
{
    return !is_short(replicas) || explain_shortage(replicas, replicas->in_step, why);
}

void redis_replicas_expect(struct redis_replicas *replicas)
{
    replicas->has_uncovered = true;
    timer_soon(replicas->end_of_turn);
}

void redis_replicas_hold(struct redis_replicas *replicas, struct redis_command *command,
                         redisReply *reply)
{
    command->reply = reply;
    DL_APPEND(replicas->held, command);
}

struct redis_command *redis_replicas_close(struct redis_replicas *replicas)
{
    if (!replicas)
        return NULL;
    struct redis_command *held = replicas->held, *command;
    DL_FOREACH(held, command)
        freeReplyObject(command->reply);
    timer_free(replicas->next_count);
    timer_free(replicas->end_of_turn);
    free(replicas);
    return held;
}
