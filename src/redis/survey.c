#include "redis/survey.h"

#include <stdio.h>
#include <string.h>
#include <utlist.h>

#include "base/check.h"
#include "base/memory.h"
#include "redis/link.h"

struct guide {
    struct redis_survey *survey;
    const struct redis_target *target;
    struct redis_target *owned; /* NULL for the URL's */
    bool is_seed;
    bool is_listed;          /* in the latest answer */
    struct redis_link *link; /* while it is being asked */
    struct guide *prev, *next;
};

struct redis_survey {
    const struct redis_purpose *purpose;
    struct redis_survey_handler handler;
    struct guide *guides; /* the next to ask comes first */
    bool has_had_answer;
};

static struct guide *add_guide(struct redis_survey *survey, struct redis_target *owned)
{
    struct guide *guide = NEW(struct guide);
    *guide = (struct guide){survey, owned ? owned : survey->purpose->target, .owned = owned};
    DL_APPEND(survey->guides, guide);
    return guide;
}

static void hang_up(struct guide *guide)
{
    redis_command_fail_all(redis_link_close(guide->link), NULL);
    guide->link = NULL;
}

static void remove_guide(struct redis_survey *survey, struct guide *guide)
{
    CHECK(survey->guides);
    DL_DELETE(survey->guides, guide);
    hang_up(guide);
    redis_target_free(guide->owned);
    free(guide);
}

static void on_claim(void *arg, const struct redis_claim *given)
{
    const struct guide *asked = arg;
    struct redis_survey *survey = asked->survey;
    struct redis_claim claim = *given;
    const char *asked_host = asked->target->url.host;
    if (!claim.host[0])
        (void)snprintf(claim.host, sizeof claim.host, "%s", asked_host ? asked_host : "localhost");

    struct guide *guide = survey->guides;
    while (guide && !redis_target_is_at(guide->target, claim.host, claim.port))
        guide = guide->next;
    if (!guide)
        guide = add_guide(survey, redis_target_at(survey->purpose->target, claim.host, claim.port));
    guide->is_listed = survey->has_had_answer = true;
    if (!claim.is_replica)
        survey->handler.claimed(survey->handler.arg, &claim);
}

static void take_answer(struct guide *asked, const redisReply *reply)
{
    struct redis_survey *survey = asked->survey;
    struct guide *guide, *next;
    DL_FOREACH(survey->guides, guide)
        guide->is_listed = false;
    redis_slots_read(reply, on_claim, asked);
    DL_FOREACH_SAFE(survey->guides, guide, next)
        if (!guide->is_listed && !guide->is_seed && !guide->link)
            remove_guide(survey, guide);
}

/* A link can be closed only once it has failed, so a question that went well ends with this. */
static const struct error answered = {STATUS_CANCELLED, ""};

static void refuse(struct guide *guide, const char *reason)
{
    struct error err;
    error_set(&err, STATUS_FAILED_PRECONDITION, "%s", reason);
    redis_link_abort(guide->link, &err);
}

static void on_slots(void *arg, const redisReply *reply, const struct error *err)
{
    struct guide *guide = arg;
    if (!err)
        take_answer(guide, reply);
    if (!err && !guide->survey->has_had_answer)
        refuse(guide, "its Cluster's nodes announce no address: give each a "
                      "cluster-announce-hostname, or change cluster-preferred-endpoint-type");
    redis_link_abort(guide->link, err ? err : &answered);
}

static void ask_for(struct guide *guide, const char *what, redis_done_fn *done)
{
    redis_link_send(guide->link,
                    redis_command_then(redis_command_of("CLUSTER", what, NULL), done, guide));
}

/* Nodes that are down are counted too, so none of these is a passing state. */
static void on_summary(void *arg, const redisReply *reply, const struct error *err)
{
    struct guide *guide = arg;
    if (err && err->status == STATUS_UNAVAILABLE) {
        redis_link_abort(guide->link, err);
        return;
    }
    const char *info = err ? "" : reply->str;
    int64_t needed = redis_inspect_number(info, "cluster_size") *
                     (1 + redis_target_min_replicas(guide->target, true));
    if (err)
        refuse(guide, strstr(err->message, "cluster support disabled")
                          ? "it is no Cluster node, as redis.seeds implies"
                          : err->message);
    else if (guide->target->url.database != 0)
        refuse(guide, "a Cluster has only database 0: take the number out of redis.url");
    else if (redis_inspect_number(info, "cluster_slots_assigned") < REDIS_SLOTS)
        refuse(guide, "not all of its Cluster's slots are assigned: finish creating the Cluster");
    else if (redis_inspect_number(info, "cluster_known_nodes") < needed)
        refuse(guide, "its Cluster has too few nodes to give each primary redis.min_replicas "
                      "replicas: add some, or accept that a failover loses messages with "
                      "`redis.min_replicas: 0`");
    else
        ask_for(guide, "SLOTS", on_slots);
}

static void on_ready(void *arg)
{
    struct guide *guide = arg;
    if (guide->survey->has_had_answer)
        ask_for(guide, "SLOTS", on_slots);
    else
        ask_for(guide, "INFO", on_summary);
}

static void on_ended(void *arg, const struct error *cause)
{
    struct guide *guide = arg;
    const struct redis_survey_handler *handler = &guide->survey->handler;
    hang_up(guide);
    struct error err;
    error_set(&err, cause->status, "Redis at %s: %s", redis_target_describe(guide->target),
              cause->message);
    handler->ended(handler->arg, cause->status == answered.status ? NULL : &err);
}

void redis_survey_ask(struct redis_survey *survey)
{
    struct guide *guide;
    DL_SEARCH_SCALAR(survey->guides, guide, link, NULL);
    if (!guide)
        return;
    DL_DELETE(survey->guides, guide);
    DL_APPEND(survey->guides, guide);
    struct redis_link_setup setup = {
        .target = guide->target,
        .role = REDIS_ROLE_GUIDE,
        .ready = on_ready,
        .failed = on_ended,
        .arg = guide,
    };
    guide->link = redis_link_open(survey->purpose->base, &setup);
}

struct redis_survey *redis_survey_new(const struct redis_purpose *purpose,
                                      const struct redis_survey_handler *handler)
{
    struct redis_survey *survey = NEW(struct redis_survey);
    *survey = (struct redis_survey){.purpose = purpose, .handler = *handler};
    add_guide(survey, NULL)->is_seed = true;
    for (size_t i = 0; i < purpose->target->replication.peer_count; i++)
        add_guide(survey, redis_target_peer(purpose->target, i))->is_seed = true;
    return survey;
}

void redis_survey_free(struct redis_survey *survey)
{
    while (survey->guides)
        remove_guide(survey, survey->guides);
    free(survey);
}
