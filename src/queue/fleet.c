#include "queue/fleet.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/timer.h"
#include "queue/catalog.h"
#include "queue/keys.h"
#include "queue/reply.h"
#include "queue/scripts.h"
#include "telemetry/log.h"

#define BEAT_INTERVAL SECOND
#define LIFETIME (5 * SECOND)

/* It takes a second list to confirm that an owner is dead, so one follows each change soon. */
#define BEAT_AFTER_CHANGE (250 * MILLISECOND)

/* For how long a list is evidence of a death. A gateway that comes back waits this out, or it could
 * be robbed of a subscription while it is sending. */
#define EVIDENCE_LIFETIME (2 * SECOND)

#define NOTABLE_SKEW (5 * SECOND)

struct member {
    uint64_t gateway;
    int64_t workers;
};

struct list {
    struct member *members; /* sorted */
    size_t count;
};

struct fleet {
    struct queue *queue;
    struct seat seat;
    char *name;
    bool retired;

    struct timer *next_beat;
    bool beating, beat_again;
    micros beat_sent;

    struct list list;
    micros listed; /* when the list was asked for, or 0 */
    micros alive_from;
    bool was_alive;         /* as the subscriptions were last told */
    struct timer *liveness; /* when fleet_is_alive() will change its answer */
};

static int by_gateway(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return (a->gateway > b->gateway) - (a->gateway < b->gateway);
}

static struct list read_list(const redisReply *reply)
{
    struct list list = {.count = reply->elements / 2};
    list.members = memory_zeroed(list.count, sizeof *list.members);
    for (size_t i = 0; i < list.count; i++)
        list.members[i] =
            (struct member){id_parse(reply_text(reply, 2 * i)), reply_number(reply, 2 * i + 1)};
    qsort(list.members, list.count, sizeof *list.members, by_gateway);
    return list;
}

static bool is_same(struct list a, struct list b)
{
    return a.count == b.count && memcmp(a.members, b.members, a.count * sizeof *a.members) == 0;
}

/* The worker of this gateway that ranks first in the list, or -1 if another gateway's does. */
static int first_worker(const struct fleet *fleet, struct list list, uint64_t id)
{
    uint64_t best = 0;
    int first = -1;
    for (size_t i = 0; i < list.count; i++) {
        const struct member *member = &list.members[i];
        for (int worker = 0; worker < member->workers; worker++) {
            uint64_t score = random_mix(id ^ random_mix(member->gateway + (uint64_t)worker));
            if (score >= best) {
                best = score;
                first = member->gateway == fleet->seat.gateway ? worker : -1;
            }
        }
    }
    return fleet->retired ? -1 : first;
}

/* Only these, since each stir costs Redis a script. */
static void stir_moved(const struct fleet *fleet, struct list old)
{
    for (const struct resource *each = catalog_first(fleet->queue->catalog); each;
         each = catalog_next(each)) {
        uint64_t id = each->record->id;
        bool was_mine = first_worker(fleet, old, id) == fleet->seat.worker;
        if (each->record->subscription && was_mine != fleet_is_mine(fleet, id))
            queue_stir(fleet->queue, id);
    }
}

static void watch_liveness(struct fleet *fleet, micros now)
{
    micros change_at = now < fleet->alive_from ? fleet->alive_from : fleet_alive_until(fleet);
    timer_set(fleet->liveness, change_at > now ? change_at - now : NEVER);
}

static void announce_liveness(void *arg)
{
    struct fleet *fleet = arg;
    micros now = clock_now();
    watch_liveness(fleet, now);
    fleet->was_alive = fleet_is_alive(fleet, now);
    queue_stir_all(fleet->queue);
}

static void take_list(struct fleet *fleet, struct list list)
{
    micros now = clock_now();
    bool had_lapsed = fleet->listed > 0 && now >= fleet_alive_until(fleet);
    if (had_lapsed)
        fleet->alive_from = list.count > 1 ? now + EVIDENCE_LIFETIME : now;
    struct list old = fleet->list;
    fleet->list = list;
    fleet->listed = fleet->beat_sent;
    if (!is_same(old, list)) {
        stir_moved(fleet, old);
        timer_set_sooner(fleet->next_beat, BEAT_AFTER_CHANGE);
    }
    free(old.members);

    if (had_lapsed || fleet->was_alive != fleet_is_alive(fleet, now))
        announce_liveness(fleet);
    else
        watch_liveness(fleet, now);
}

static void on_beat(void *arg, const redisReply *reply, const struct error *err)
{
    struct fleet *fleet = arg;
    struct queue *queue = fleet->queue;
    fleet->beating = false;
    timer_set(fleet->next_beat, fleet->beat_again ? 0 : BEAT_INTERVAL);
    if (err)
        return;

    micros skew = clock_follow(reply_number(reply, 4), fleet->beat_sent);
    if (llabs(skew) >= NOTABLE_SKEW)
        log_warning("redis's clock disagrees", LOG_NUMBER("by_seconds", skew / SECOND),
                    LOG_TEXT("advice", "keep the clocks of both machines right"));
    take_list(fleet, read_list(reply_item(reply, 3)));

    /* The safety net for a lost hint, or a refresh that failed. */
    struct catalog_stamp stamp = catalog_stamp(queue->catalog);
    if (reply_number(reply, 1) != stamp.epoch || reply_number(reply, 2) != stamp.version ||
        queue->trouble.status != STATUS_OK)
        catalog_refresh(queue->catalog, NULL, NULL);
}

void fleet_beat(struct fleet *fleet)
{
    fleet->beat_again = fleet->beating;
    if (fleet->beating)
        return;
    fleet->beating = true;
    fleet->beat_sent = clock_now();

    struct redis_command *command = redis_script_command(&script_heartbeat, 2);
    redis_add_text(command, FLEET_KEY);
    redis_add_text(command, CATALOG_KEY);
    redis_add_text(command, id_text(fleet->seat.gateway).text);
    redis_add_number(command, fleet->retired ? 0 : fleet->seat.workers);
    redis_add_number(command, LIFETIME);
    redis_add_text(command, fleet->queue->hint_channel);
    redis_send(fleet->queue->redis, REDIS_LANE_WORK, command, on_beat, fleet);
}

static void on_next_beat(void *arg)
{
    fleet_beat(arg);
}

struct fleet *fleet_new(struct queue *queue, struct seat seat)
{
    struct fleet *fleet = NEW(struct fleet);
    fleet->queue = queue;
    fleet->seat = seat;
    fleet->name = memory_printf("%s.%d", id_text(seat.gateway).text, seat.worker);
    fleet->next_beat = timer_new(queue->base, on_next_beat, fleet);
    fleet->liveness = timer_new(queue->base, announce_liveness, fleet);
    return fleet;
}

void fleet_free(struct fleet *fleet)
{
    timer_free(fleet->next_beat);
    timer_free(fleet->liveness);
    free(fleet->list.members);
    free(fleet->name);
    free(fleet);
}

void fleet_retire(struct fleet *fleet)
{
    fleet->retired = true;
    fleet_beat(fleet);
    queue_stir_all(fleet->queue);
}

bool fleet_is_retired(const struct fleet *fleet)
{
    return fleet->retired;
}

const char *fleet_name(const struct fleet *fleet)
{
    return fleet->name;
}

bool fleet_is_mine(const struct fleet *fleet, uint64_t id)
{
    return first_worker(fleet, fleet->list, id) == fleet->seat.worker;
}

bool fleet_is_ours(const struct fleet *fleet, uint64_t id)
{
    return first_worker(fleet, fleet->list, id) >= 0;
}

int fleet_workers(const struct fleet *fleet)
{
    int64_t workers = 0;
    for (size_t i = 0; i < fleet->list.count; i++)
        workers += fleet->list.members[i].workers;
    return (int)workers;
}

bool fleet_has_others(const struct fleet *fleet)
{
    return fleet->list.count > 1;
}

micros fleet_alive_until(const struct fleet *fleet)
{
    return fleet->listed > 0 ? fleet->listed + LIFETIME : 0;
}

bool fleet_is_alive(const struct fleet *fleet, micros now)
{
    return now >= fleet->alive_from && now < fleet_alive_until(fleet);
}

bool fleet_has_lost(const struct fleet *fleet, const char *name, micros since)
{
    struct member wanted = {.gateway = strlen(name) >= ID_LENGTH ? id_parse(name) : 0};
    return fleet->listed > MAX(since, clock_now() - EVIDENCE_LIFETIME) &&
           !bsearch(&wanted, fleet->list.members, fleet->list.count, sizeof wanted, by_gateway);
}
