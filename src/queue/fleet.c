#include "queue/fleet.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/timer.h"
#include "queue/catalog.h"
#include "queue/keys.h"
#include "queue/reply.h"
#include "queue/scripts.h"

#define BEAT_INTERVAL SECOND
#define LIFETIME (5 * SECOND)

struct member {
    uint64_t gateway;
    int64_t workers;
};

struct fleet {
    struct queue *queue;
    struct seat seat;
    char *name;
    bool retired;

    struct timer *next_beat;
    bool beating, beat_again;
    micros beat_sent;

    struct member *members; /* sorted */
    size_t member_count;
    micros listed; /* when the list was asked for */
};

static int by_gateway(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return (a->gateway > b->gateway) - (a->gateway < b->gateway);
}

/* Returns true if the list has changed. */
static bool take_members(struct fleet *fleet, const redisReply *list)
{
    size_t count = list->elements / 2;
    struct member *members = memory_zeroed(count, sizeof *members);
    for (size_t i = 0; i < count; i++)
        members[i] =
            (struct member){id_parse(reply_text(list, 2 * i)), reply_number(list, 2 * i + 1)};
    qsort(members, count, sizeof *members, by_gateway);

    bool changed = !fleet->members || count != fleet->member_count ||
                   memcmp(members, fleet->members, count * sizeof *members) != 0;
    free(fleet->members);
    fleet->members = members;
    fleet->member_count = count;
    return changed;
}

static void on_beat(void *arg, const redisReply *reply, const struct error *err)
{
    struct fleet *fleet = arg;
    struct queue *queue = fleet->queue;
    fleet->beating = false;
    timer_set(fleet->next_beat, fleet->beat_again ? 0 : BEAT_INTERVAL);
    if (err)
        return;

    bool had_lapsed = !fleet_is_alive(fleet, clock_now());
    fleet->listed = fleet->beat_sent;
    if (take_members(fleet, reply_item(reply, 3)) || had_lapsed)
        queue_stir_all(queue);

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
    return fleet;
}

void fleet_free(struct fleet *fleet)
{
    timer_free(fleet->next_beat);
    free(fleet->members);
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
    uint64_t best = 0;
    bool mine = false;
    for (size_t i = 0; i < fleet->member_count; i++) {
        const struct member *member = &fleet->members[i];
        for (int worker = 0; worker < member->workers; worker++) {
            uint64_t score = random_mix(id ^ random_mix(member->gateway + (uint64_t)worker));
            if (score >= best) {
                best = score;
                mine = member->gateway == fleet->seat.gateway && worker == fleet->seat.worker;
            }
        }
    }
    return mine && !fleet->retired;
}

bool fleet_is_alive(const struct fleet *fleet, micros now)
{
    return fleet->members && now < fleet->listed + LIFETIME;
}

bool fleet_has_lost(const struct fleet *fleet, const char *name, micros since)
{
    struct member wanted = {.gateway = strlen(name) >= ID_LENGTH ? id_parse(name) : 0};
    return fleet->listed > since &&
           !bsearch(&wanted, fleet->members, fleet->member_count, sizeof wanted, by_gateway);
}
