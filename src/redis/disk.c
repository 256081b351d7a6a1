#include "redis/disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/timer.h"
#include "redis/client.h"
#include "redis/inspect.h"
#include "redis/space.h"
#include "telemetry/log.h"

#define DELAY_AFTER_FAILED_REWRITE (10 * SECOND)
#define WRITE_PAUSE (150 * MILLISECOND)

struct redis_disk {
    int folder;
    struct redis *redis;
    struct timer *check;
    atomic_bool has_room;

    struct space space;
    bool is_asking; /* an INFO is on its way */
    bool is_rewriting;
    micros last_rewrite;
};

static int is_rewrite_file(const struct dirent *entry)
{
    return fnmatch("temp-rewriteaof-*.aof", entry->d_name, 0) == 0;
}

/* Returns the size of the files of unfinished rewrites, having deleted them if asked to. */
static int64_t visit_rewrite_files(int folder, bool delete_them)
{
    struct dirent **entries = NULL;
    int count = scandirat(folder, ".", &entries, is_rewrite_file, NULL);
    int64_t size = 0;
    for (int i = 0; i < count; i++) {
        struct stat file;
        if (fstatat(folder, entries[i]->d_name, &file, 0) == 0)
            size += file.st_size;
        if (delete_them)
            unlinkat(folder, entries[i]->d_name, 0);
        free(entries[i]);
    }
    free(entries);
    return size;
}

void redis_disk_tidy(int folder)
{
    visit_rewrite_files(folder, true);
}

static void measure(struct redis_disk *disk)
{
    struct space *space = &disk->space;
    int64_t borrowed = disk->is_rewriting ? visit_rewrite_files(disk->folder, false) : 0;
    struct statvfs volume;
    if (fstatvfs(disk->folder, &volume) != 0)
        return;
    space->disk_size = (int64_t)(volume.f_blocks * volume.f_frsize);
    space->disk_free = (int64_t)(volume.f_bavail * volume.f_frsize) + borrowed;

    bool has_room = space_has_room(space);
    if (atomic_exchange(&disk->has_room, has_room) == has_room)
        return;
    if (has_room)
        log_info("disk has room again", LOG_NUMBER("free_bytes", space->disk_free));
    else
        log_warning("disk nearly full, refusing publishes",
                    LOG_NUMBER("free_bytes", space->disk_free),
                    LOG_NUMBER("needed_bytes", space_needed(space)));
}

static void rewrite_if_wanted(struct redis_disk *disk, bool last_one_failed)
{
    if (disk->is_rewriting || !space_wants_rewrite(&disk->space) ||
        (last_one_failed && clock_now() < disk->last_rewrite + DELAY_AFTER_FAILED_REWRITE))
        return;
    disk->is_rewriting = true;
    disk->last_rewrite = clock_now();
    redis_send(disk->redis, REDIS_LANE_WORK, redis_command("BGREWRITEAOF"), NULL, NULL);
}

/* Renewed at each check, so that it ends by itself. */
static void pause_writes(struct redis_disk *disk)
{
    struct redis_command *pause = redis_command("CLIENT");
    redis_add_text(pause, "PAUSE");
    redis_add_number(pause, WRITE_PAUSE / MILLISECOND);
    redis_add_text(pause, "WRITE");
    redis_send(disk->redis, REDIS_LANE_WORK, pause, NULL, NULL);
}

static void on_info(void *arg, const redisReply *reply, const struct error *err)
{
    struct redis_disk *disk = arg;
    disk->is_asking = false;
    if (err)
        return;
    const char *info = reply->str;
    disk->space.data_size = redis_inspect_number(info, "used_memory");
    disk->space.file_size = redis_inspect_number(info, "aof_current_size");
    disk->space.rewritten_size = redis_inspect_number(info, "aof_base_size");
    disk->is_rewriting = redis_inspect_number(info, "aof_rewrite_in_progress") != 0;
    measure(disk);
    rewrite_if_wanted(disk, !redis_inspect_equals(info, "aof_last_bgrewrite_status", "ok"));
    if (disk->is_rewriting && space_is_critical(&disk->space))
        pause_writes(disk);
    timer_set_sooner(disk->check, space_check_interval(&disk->space));
}

/* The disk is measured without waiting for Redis, which is slowest when it writes most. */
static void check(void *arg)
{
    struct redis_disk *disk = arg;
    measure(disk);
    timer_set(disk->check, space_check_interval(&disk->space));
    if (disk->is_asking)
        return;
    disk->is_asking = true;
    struct redis_command *info = redis_command("INFO");
    redis_add_text(info, "memory");
    redis_add_text(info, "persistence");
    redis_send(disk->redis, REDIS_LANE_WORK, info, on_info, disk);
}

/* The gateway's own clients report outages. */
static void ignore_down(UNUSED void *arg, UNUSED const struct error *err)
{
}

struct redis_disk *redis_disk_new(struct event_base *base, const struct redis_target *target,
                                  int folder)
{
    static const struct redis_script *const no_scripts[] = {NULL};
    struct redis_disk *disk = NEW(struct redis_disk);
    struct redis_observer observer = {.up = check, .down = ignore_down, .arg = disk};
    disk->folder = folder;
    disk->redis = redis_new(base, target, no_scripts, NULL, &observer);
    disk->check = timer_new(base, check, disk);
    atomic_init(&disk->has_room, true);
    check(disk);
    return disk;
}

bool redis_disk_has_room(const struct redis_disk *disk)
{
    return atomic_load(&disk->has_room);
}

void redis_disk_free(struct redis_disk *disk)
{
    if (!disk)
        return;
    redis_free(disk->redis);
    timer_free(disk->check);
    free(disk);
}
