#include "redis/embedded.h"

#include <errno.h>
#include <event2/event.h>
#include <event2/http.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/check.h"
#include "base/memory.h"
#include "base/timer.h"
#include "redis/disk.h"
#include "redis/machine.h"
#include "redis/process.h"
#include "telemetry/log.h"

#define SOCKET_NAME "redis.sock"

#define LOCK_PATIENCE SECOND /* a gateway that was just killed takes a moment to let go */
#define START_PATIENCE (2 * SECOND)
#define STOP_PATIENCE (5 * SECOND)
#define POLL_INTERVAL MILLISECOND

#define FIRST_BACKOFF (50 * MILLISECOND)
#define LONGEST_BACKOFF (5 * SECOND)
#define STEADY_AFTER (10 * SECOND)

struct embedded_redis {
    struct event_base *base;
    struct arena texts;
    const char *path, *lock_path, *url;
    int folder; /* open and locked */
    int64_t max_memory;

    struct redis_process *process; /* NULL between runs */
    micros started_at, backoff;
    struct event *child_ended;
    struct timer *restart;

    struct redis_target *target;
    struct redis_disk *disk;
};

/* Sleeps a little, unless `deadline` has passed. Only for starting and stopping. */
static bool pause_until(micros deadline)
{
    if (clock_now() >= deadline)
        return false;
    usleep(POLL_INTERVAL);
    return true;
}

static bool folder_error(const char *action, const char *path, struct error *err)
{
    return error_set(err, STATUS_FAILED_PRECONDITION, "cannot %s data_dir %s: %s", action, path,
                     strerror(errno));
}

static bool make_folders(char *path)
{
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU); /* if this matters, the last one fails too */
        *slash = '/';
    }
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST;
}

static bool claim_folder(struct embedded_redis *redis, const char *data_dir, struct error *err)
{
    char path[PATH_MAX];
    if (!make_folders(arena_text(&redis->texts, data_dir)))
        return folder_error("create", data_dir, err);
    redis->folder = open(data_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (redis->folder < 0 || !realpath(data_dir, path) || access(path, W_OK) != 0)
        return folder_error("use", data_dir, err);
    redis->path = arena_text(&redis->texts, path);
    redis->lock_path = arena_printf(&redis->texts, "%s/redis.lock", path);

    for (micros deadline = clock_now() + LOCK_PATIENCE; flock(redis->folder, LOCK_EX | LOCK_NB);) {
        if (errno != EWOULDBLOCK)
            return folder_error("lock", path, err);
        if (!pause_until(deadline))
            return error_set(err, STATUS_FAILED_PRECONDITION,
                             "data_dir %s is in use by another gateway: stop that one, or give "
                             "each its own data_dir",
                             path);
    }
    return true;
}

static void choose_url(struct embedded_redis *redis)
{
    char *encoded = evhttp_uriencode(redis->path + 1, -1, 0);
    CHECK(encoded);
    redis->url = arena_printf(&redis->texts, "unix:///%s/" SOCKET_NAME, encoded);
    free(encoded);

    /* A socket's path has room for about 100 bytes. A longer one is reached through the folder. */
    struct error too_long;
    if (!redis_url_check(redis->url, &too_long))
        redis->url =
            arena_printf(&redis->texts, "unix:///proc/self/fd/%d/" SOCKET_NAME, redis->folder);
}

static bool launch(struct embedded_redis *redis, struct error *err)
{
    char max_memory[24];
    evutil_snprintf(max_memory, sizeof max_memory, "%" PRId64, redis->max_memory);
    /* clang-format off */
    const char *const arguments[] = {
        "redis-server",
        "--dir", redis->path,
        "--port", "0",
        "--unixsocket", SOCKET_NAME,
        "--unixsocketperm", "600",
        "--appendonly", "yes",
        "--appendfsync", "always",
        "--aof-load-truncated", "yes",        /* a torn last write was never confirmed */
        "--auto-aof-rewrite-percentage", "0", /* see space.h */
        "--rdbcompression", "no",             /* it would be most of a rewrite's CPU */
        "--save", "",
        "--maxmemory", max_memory,
        "--maxmemory-policy", "noeviction",
        "--lazyfree-lazy-user-del", "yes",
        "--lazyfree-lazy-server-del", "yes",
        "--lazyfree-lazy-expire", "yes",
        "--hash-max-listpack-entries", "64",  /* longer ones are searched end to end */
        "--zset-max-listpack-entries", "32",
        "--latency-tracking", "no",
        "--crash-memcheck-enabled", "no",     /* it would delay the restart */
        "--loglevel", "warning",
        NULL,
    };
    /* clang-format on */
    unlinkat(redis->folder, SOCKET_NAME, 0);
    redis_disk_tidy(redis->folder);
    redis->started_at = clock_now();
    redis->process = redis_process_start(redis->base, redis->lock_path, arguments, err);
    return redis->process != NULL;
}

static void log_started(const struct embedded_redis *redis)
{
    log_info("redis started", LOG_NUMBER("pid", redis_process_id(redis->process)),
             LOG_TEXT("data_dir", redis->path), LOG_NUMBER("max_memory", redis->max_memory));
}

static void plan_restart(struct embedded_redis *redis, const struct error *why)
{
    bool was_steady = clock_now() - redis->started_at > STEADY_AFTER;
    redis->backoff =
        was_steady ? FIRST_BACKOFF : MIN(MAX(2 * redis->backoff, FIRST_BACKOFF), LONGEST_BACKOFF);
    timer_set(redis->restart, redis->backoff);
    log_error("redis stopped", LOG_TEXT("error", why->message),
              LOG_NUMBER("restart_in_ms", redis->backoff / MILLISECOND));
}

static void restart(void *arg)
{
    struct embedded_redis *redis = arg;
    struct error err;
    if (launch(redis, &err))
        log_started(redis);
    else
        plan_restart(redis, &err);
}

static void on_child_ended(UNUSED evutil_socket_t number, UNUSED short what, void *arg)
{
    struct embedded_redis *redis = arg;
    struct error how;
    if (!redis->process || !redis_process_has_ended(redis->process, &how))
        return;
    redis_process_free(redis->process);
    redis->process = NULL;
    plan_restart(redis, &how);
}

/* A server that cannot run at all fails the start. One that is only slow is left to come up. */
static bool await_socket(struct embedded_redis *redis, struct error *err)
{
    micros deadline = clock_now() + START_PATIENCE;
    while (faccessat(redis->folder, SOCKET_NAME, F_OK, 0) != 0 && pause_until(deadline))
        if (redis_process_has_ended(redis->process, err))
            return false;
    return true;
}

struct embedded_redis *embedded_redis_start(struct event_base *base, const char *data_dir,
                                            int64_t max_memory, struct error *err)
{
    struct embedded_redis *redis = NEW(struct embedded_redis);
    *redis = (struct embedded_redis){
        .base = base,
        .folder = -1,
        /* The other half is for the gateway, and for pages copied during a rewrite. */
        .max_memory = max_memory ? max_memory : machine_memory() / 2,
        .child_ended = evsignal_new(base, SIGCHLD, on_child_ended, redis),
        .restart = timer_new(base, restart, redis),
    };
    CHECK(redis->child_ended && evsignal_add(redis->child_ended, NULL) == 0);
    if (!claim_folder(redis, data_dir, err) || !launch(redis, err) || !await_socket(redis, err)) {
        embedded_redis_stop(redis);
        return NULL;
    }
    log_started(redis);
    choose_url(redis);
    redis->target = redis_target_new(redis->url, NULL, REDIS_DURABILITY_ALWAYS, err);
    CHECK(redis->target);
    redis->disk = redis_disk_new(base, redis->target, redis->folder);
    return redis;
}

const char *embedded_redis_url(const struct embedded_redis *redis)
{
    return redis->url;
}

bool embedded_redis_has_room(const struct embedded_redis *redis, struct error *why)
{
    return redis_disk_has_room(redis->disk) ||
           error_set(why, STATUS_RESOURCE_EXHAUSTED,
                     "the disk that holds the messages is nearly full; publishing resumes when "
                     "backlogs drain or space is freed");
}

/* Killing it in the end loses nothing, since every confirmed write is on the disk. */
static void shut_down(struct redis_process *process)
{
    struct error how;
    kill(redis_process_id(process), SIGTERM);
    for (micros deadline = clock_now() + STOP_PATIENCE; !redis_process_has_ended(process, &how);)
        if (!pause_until(deadline)) {
            log_warning("redis did not stop in time and is killed");
            break;
        }
    redis_process_free(process);
}

void embedded_redis_stop(struct embedded_redis *redis)
{
    if (!redis)
        return;
    redis_disk_free(redis->disk);
    redis_target_free(redis->target);
    if (redis->process)
        shut_down(redis->process);
    event_free(redis->child_ended);
    timer_free(redis->restart);
    if (redis->folder >= 0)
        close(redis->folder);
    arena_clear(&redis->texts);
    free(redis);
}
