/* The links come up and go down together: when one fails, all are replaced. */
#include "redis/client.h"

#include <utlist.h>

#include "base/memory.h"
#include "base/timer.h"
#include "redis/link.h"
#include "redis/target.h"

#define FIRST_BACKOFF (10 * MILLISECOND)
#define LONGEST_BACKOFF (500 * MILLISECOND)

/* Links that last less than this do not reset the backoff. */
#define STEADY_AFTER SECOND

enum {
    CHANNEL_LINK = REDIS_LANE_WORK + 1,
    MAX_LINKS,
};

struct redis {
    struct event_base *base;
    const struct redis_target *target;
    const struct redis_script *const *scripts;
    const char *channel;
    struct redis_observer observer;

    struct redis_link *links[MAX_LINKS]; /* by lane, then the channel's */
    int unready_links;
    micros up_since; /* NEVER while down */
    micros backoff;
    struct timer *reconnect;

    struct error why_down;         /* as commands report it */
    struct redis_command *refused; /* sent while down */
    struct timer *report_refused;
};

static void on_link_ready(void *arg)
{
    struct redis *redis = arg;
    if (--redis->unready_links > 0)
        return;
    redis->up_since = clock_now();
    redis->observer.up(redis->observer.arg);
}

static void on_message(void *arg, const char *text, size_t size)
{
    struct redis *redis = arg;
    redis->observer.hint(redis->observer.arg, text, size);
}

static void close_links(struct redis *redis)
{
    redis->up_since = NEVER;
    for (int i = 0; i < MAX_LINKS; i++) {
        struct redis_command *unfinished = redis_link_close(redis->links[i]);
        redis->links[i] = NULL;
        DL_CONCAT(redis->refused, unfinished);
    }
}

static void report_refused(void *arg)
{
    struct redis *redis = arg;
    struct redis_command *refused = redis->refused;
    redis->refused = NULL;
    redis_command_fail_all(refused, &redis->why_down);
}

static void on_link_failed(void *arg, const struct error *cause)
{
    struct redis *redis = arg;
    bool was_steady = redis->up_since < clock_now() - STEADY_AFTER;
    redis->backoff =
        was_steady ? FIRST_BACKOFF : MIN(MAX(2 * redis->backoff, FIRST_BACKOFF), LONGEST_BACKOFF);
    timer_set(redis->reconnect, redis->backoff);
    close_links(redis);

    struct error err;
    error_set(&err, cause->status, "Redis at %s: %s", redis_target_describe(redis->target),
              cause->message);
    error_set(&redis->why_down, STATUS_UNAVAILABLE, "Redis is unavailable: %s", cause->message);
    redis->observer.down(redis->observer.arg, &err);
    report_refused(redis);
}

static void open_links(void *arg)
{
    struct redis *redis = arg;
    redis->unready_links = redis->channel ? MAX_LINKS : CHANNEL_LINK;
    for (int i = 0; i < redis->unready_links; i++) {
        struct redis_link_setup setup = {
            .target = redis->target,
            .scripts = redis->scripts,
            .channel = i == CHANNEL_LINK ? redis->channel : NULL,
            .ready = on_link_ready,
            .message = on_message,
            .failed = on_link_failed,
            .arg = redis,
        };
        redis->links[i] = redis_link_open(redis->base, &setup);
    }
}

struct redis *redis_new(struct event_base *base, const struct redis_target *target,
                        const struct redis_script *const *scripts, const char *channel,
                        const struct redis_observer *observer)
{
    struct redis *redis = NEW(struct redis);
    *redis = (struct redis){
        .base = base,
        .target = target,
        .scripts = scripts,
        .channel = channel,
        .observer = *observer,
        .up_since = NEVER,
        .reconnect = timer_new(base, open_links, redis),
        .report_refused = timer_new(base, report_refused, redis),
    };
    error_set(&redis->why_down, STATUS_UNAVAILABLE, "Redis is unavailable: not connected yet");
    open_links(redis);
    return redis;
}

void redis_free(struct redis *redis)
{
    if (!redis)
        return;
    close_links(redis);
    error_set(&redis->why_down, STATUS_UNAVAILABLE, "the gateway is stopping");
    while (redis->refused)
        report_refused(redis);
    timer_free(redis->reconnect);
    timer_free(redis->report_refused);
    free(redis);
}

void redis_send(struct redis *redis, enum redis_lane lane, struct redis_command *command,
                redis_done_fn *done, void *arg)
{
    command->done = done;
    command->arg = arg;
    if (redis->up_since != NEVER) {
        redis_link_send(redis->links[lane], command);
        return;
    }
    DL_APPEND(redis->refused, command);
    /* Next turn, not this one, or a callback that tries again would keep the loop to itself. */
    timer_set_sooner(redis->report_refused, 0);
}
