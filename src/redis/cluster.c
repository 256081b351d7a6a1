#include "redis/cluster.h"

#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/timer.h"
#include "redis/moves.h"
#include "redis/survey.h"
#include "telemetry/log.h"

#define SURVEY_INTERVAL (250 * MILLISECOND)

/* A primary that has lost its slots is kept this long, to answer what it was sent. */
#define RETIRE_AFTER SECOND

/* Every node hears every hint. With two listeners, one that stalls delays none. */
#define LISTENERS 2

struct shard {
    struct redis_cluster *cluster;
    struct redis_target *target;
    struct redis_node *node;
    int slot_count;
    micros last_lost_slot;
    bool is_logged_down;

    struct redis_moves moves; /* as it last told them */
    int questions;            /* about them, not yet answered */
    bool is_vetted;           /* all have told their moves since it came up */
    struct shard *next;
};

struct redis_cluster {
    const struct redis_purpose *purpose;
    struct redis_observer observer;
    struct redis_survey *survey;
    struct timer *next_survey;
    bool is_in_doubt; /* a reply has cast doubt on the map since the last survey */
    bool has_been_up;
    struct shard *shards;
    struct shard *owners[REDIS_SLOTS];
    int owned_slots;
    struct redis_moves moves; /* of all shards */
};

static int count_shards(const struct redis_cluster *cluster, enum redis_node_state state)
{
    int count = 0;
    for (const struct shard *shard = cluster->shards; shard; shard = shard->next)
        count += redis_node_state(shard->node) == state;
    return count;
}

static void choose_listeners(const struct redis_cluster *cluster)
{
    int missing = LISTENERS;
    for (const struct shard *shard = cluster->shards; shard; shard = shard->next)
        missing -= redis_node_is_listening(shard->node);
    for (const struct shard *shard = cluster->shards; shard && missing > 0; shard = shard->next) {
        if (redis_node_state(shard->node) == REDIS_NODE_UP &&
            !redis_node_is_listening(shard->node)) {
            redis_node_listen(shard->node);
            missing--;
        }
    }
}

/* The first report waits to hear from every primary, since one may be unfit. */
static void report_up(struct redis_cluster *cluster)
{
    if (!cluster->has_been_up && count_shards(cluster, REDIS_NODE_STARTING) > 0)
        return;
    cluster->has_been_up = true;
    cluster->observer.up(cluster->observer.arg);
}

static bool has_torn_slot(const struct redis_cluster *cluster)
{
    return redis_moves_first_torn(&cluster->moves) >= 0;
}

static void vet_if_all_have_told(struct redis_cluster *cluster)
{
    struct shard *shard;
    LL_FOREACH(cluster->shards, shard)
        if (shard->questions > 0 || redis_node_state(shard->node) == REDIS_NODE_STARTING)
            return;
    bool had_torn_slot = has_torn_slot(cluster);
    cluster->moves = (struct redis_moves){0};
    LL_FOREACH(cluster->shards, shard) {
        redis_moves_add(&cluster->moves, &shard->moves);
        shard->is_vetted = redis_node_state(shard->node) == REDIS_NODE_UP;
    }
    if (!has_torn_slot(cluster))
        return;
    timer_set_sooner(cluster->next_survey, SURVEY_INTERVAL);
    if (!had_torn_slot)
        log_warning("a redis slot's move was interrupted",
                    LOG_NUMBER("slot", redis_moves_first_torn(&cluster->moves)),
                    LOG_TEXT("advice", "run redis-cli --cluster fix"));
}

static void on_moves(void *arg, const redisReply *reply, const struct error *err)
{
    struct shard *shard = arg;
    shard->questions--;
    if (!err && reply->str)
        redis_moves_read(&shard->moves, reply->str);
    vet_if_all_have_told(shard->cluster);
}

static void ask_for_moves(struct redis_cluster *cluster)
{
    for (struct shard *shard = cluster->shards; shard; shard = shard->next) {
        if (redis_node_state(shard->node) != REDIS_NODE_UP)
            continue;
        shard->questions++;
        struct redis_command *question = redis_command_of("CLUSTER", "NODES", NULL);
        redis_node_send(shard->node, REDIS_LANE_WORK,
                        redis_command_then(question, on_moves, shard));
    }
}

static void on_shard_up(void *arg)
{
    struct shard *shard = arg;
    if (shard->is_logged_down)
        log_info("a redis shard is available",
                 LOG_TEXT("server", redis_target_describe(shard->target)));
    shard->is_logged_down = false;
    if (!shard->is_vetted)
        ask_for_moves(shard->cluster);
    choose_listeners(shard->cluster);
    report_up(shard->cluster);
}

static void on_shard_down(void *arg, const struct error *err)
{
    struct shard *shard = arg;
    struct redis_cluster *cluster = shard->cluster;
    timer_set_sooner(cluster->next_survey, SURVEY_INTERVAL);
    shard->questions = 0;
    shard->is_vetted = false;
    memset(shard->moves.leaving, 0, sizeof shard->moves.leaving); /* its successor will not know */
    vet_if_all_have_told(cluster);
    choose_listeners(cluster);
    if (count_shards(cluster, REDIS_NODE_UP) == 0 ||
        (!cluster->has_been_up && err->status == STATUS_FAILED_PRECONDITION)) {
        cluster->observer.down(cluster->observer.arg, err);
        return;
    }
    if (!shard->is_logged_down)
        log_warning("a redis shard is unavailable", LOG_TEXT("error", err->message));
    shard->is_logged_down = true;
    if (!cluster->has_been_up)
        report_up(cluster);
}

static void on_hint(void *arg, const char *text, size_t size)
{
    const struct redis_observer *observer = &((struct shard *)arg)->cluster->observer;
    observer->hint(observer->arg, text, size);
}

static struct shard *shard_at(struct redis_cluster *cluster, const char *host, int port)
{
    struct shard *shard;
    LL_FOREACH(cluster->shards, shard)
        if (redis_target_is_at(shard->target, host, port))
            return shard;
    shard = NEW(struct shard);
    shard->cluster = cluster;
    shard->target = redis_target_at(cluster->purpose->target, host, port);
    shard->node =
        redis_node_new(cluster->purpose, shard->target, REDIS_ROLE_SHARD,
                       &(struct redis_observer){on_shard_up, on_shard_down, on_hint, shard});
    LL_APPEND(cluster->shards, shard);
    return shard;
}

/* `link` is the list's pointer to it. */
static void remove_shard(struct shard **link)
{
    struct shard *shard = *link;
    *link = shard->next;
    redis_node_free(shard->node);
    redis_target_free(shard->target);
    free(shard);
}

static void assign(struct redis_cluster *cluster, const struct redis_claim *claim,
                   struct shard *shard)
{
    micros now = clock_now();
    bool takes_over = shard->slot_count == 0 && redis_node_state(shard->node) == REDIS_NODE_UP;
    for (int slot = claim->first; slot <= claim->last; slot++) {
        struct shard *old = cluster->owners[slot];
        if (old) {
            old->slot_count--;
            old->last_lost_slot = now;
        } else {
            cluster->owned_slots++;
        }
        cluster->owners[slot] = shard;
        shard->slot_count++;
    }
    if (takes_over)
        report_up(cluster);
}

static void on_claimed(void *arg, const struct redis_claim *claim)
{
    assign(arg, claim, shard_at(arg, claim->host, claim->port));
}

static void on_surveyed(void *arg, const struct error *err)
{
    struct redis_cluster *cluster = arg;
    if (!err)
        cluster->is_in_doubt = false;
    else if (!cluster->shards)
        cluster->observer.down(cluster->observer.arg, err);
}

/* Returns true if some are still to be retired. */
static bool retire_shards(struct redis_cluster *cluster)
{
    bool has_more = false;
    for (struct shard **link = &cluster->shards, *shard; (shard = *link);) {
        if (shard->slot_count == 0 && clock_now() - shard->last_lost_slot > RETIRE_AFTER) {
            remove_shard(link);
        } else {
            has_more |= shard->slot_count == 0;
            link = &shard->next;
        }
    }
    vet_if_all_have_told(cluster);
    choose_listeners(cluster);
    return has_more;
}

static void survey_if_needed(void *arg)
{
    struct redis_cluster *cluster = arg;
    if (has_torn_slot(cluster))
        ask_for_moves(cluster);
    if (retire_shards(cluster) || cluster->is_in_doubt || cluster->owned_slots < REDIS_SLOTS ||
        count_shards(cluster, REDIS_NODE_DOWN) + count_shards(cluster, REDIS_NODE_STARTING) > 0) {
        redis_survey_ask(cluster->survey);
        timer_set(cluster->next_survey, SURVEY_INTERVAL);
    }
}

struct redis_cluster *redis_cluster_new(const struct redis_purpose *purpose,
                                        const struct redis_observer *observer)
{
    struct redis_cluster *cluster = NEW(struct redis_cluster);
    cluster->purpose = purpose;
    cluster->observer = *observer;
    cluster->survey =
        redis_survey_new(purpose, &(struct redis_survey_handler){on_claimed, on_surveyed, cluster});
    cluster->next_survey = timer_new(purpose->base, survey_if_needed, cluster);
    survey_if_needed(cluster);
    return cluster;
}

void redis_cluster_free(struct redis_cluster *cluster)
{
    if (!cluster)
        return;
    redis_survey_free(cluster->survey);
    while (cluster->shards)
        remove_shard(&cluster->shards);
    timer_free(cluster->next_survey);
    free(cluster);
}

struct redis_node *redis_cluster_primary(const struct redis_cluster *cluster, int slot,
                                         struct error *why)
{
    const struct shard *shard = cluster->owners[slot];
    if (!shard)
        error_set(why, STATUS_UNAVAILABLE, REDIS_NOT_CONNECTED);
    else if (redis_node_state(shard->node) == REDIS_NODE_UP && !shard->is_vetted)
        why->status = STATUS_OK;
    else if (redis_moves_is_torn(&cluster->moves, slot))
        error_set(why, STATUS_UNAVAILABLE,
                  "The move of Redis's slot %d was interrupted: run redis-cli --cluster fix.",
                  slot);
    else
        return shard->node;
    return NULL;
}

void redis_cluster_learn(struct redis_cluster *cluster, const struct redis_node *node,
                         const redisReply *error)
{
    struct redis_claim claim;
    if (redis_slots_read_moved(error->str, &claim)) {
        const struct shard *from;
        LL_SEARCH_SCALAR(cluster->shards, from, node, node);
        const char *host = claim.host[0] ? claim.host : from->target->url.host;
        assign(cluster, &claim, shard_at(cluster, host, claim.port));
    } else if (!redis_reply_is_error(error, "CLUSTERDOWN ")) {
        return;
    }
    cluster->is_in_doubt = true;
    timer_set_sooner(cluster->next_survey, SURVEY_INTERVAL);
}

void redis_cluster_visit(const struct redis_cluster *cluster, redis_health_fn *visit, void *arg)
{
    for (const struct shard *shard = cluster->shards; shard; shard = shard->next)
        if (shard->slot_count > 0)
            visit(arg, redis_node_health(shard->node));
}
