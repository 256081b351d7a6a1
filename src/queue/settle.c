#include "queue/settle.h"

#include "base/memory.h"
#include "queue/janitor.h"
#include "queue/script.h"

#define STEPS_TO_JOIN 16

/* What one script takes on. */
#define SLICE_STEPS 256
#define SLICE_MESSAGES 2048

struct sending {
    struct queue *queue;
    uint64_t subscription;
    struct settlement settlement;
    size_t from, to;
    queue_done_fn *done;
    void *arg;
};

static bool can_join(const struct settle_step *step, enum settle_action action, struct claim claim,
                     micros delay, const char *why)
{
    return step->action == action && step->claim.token == claim.token && step->delay == delay &&
           (step->why && why ? strcmp(step->why, why) == 0 : step->why == why);
}

void settlement_add(struct settlement *settlement, enum settle_action action, struct claim claim,
                    micros delay, const char *why)
{
    size_t oldest = settlement->count - MIN(settlement->count, STEPS_TO_JOIN);
    for (size_t i = settlement->count; i-- > oldest;) {
        struct settle_step *step = &settlement->steps[i];
        if (step->claim.batch != claim.batch)
            continue;
        if (can_join(step, action, claim, delay, why)) {
            step->claim.mask |= claim.mask;
            return;
        }
        if (step->claim.mask & claim.mask)
            break; /* a message's steps keep their order */
    }
    if (settlement->count == settlement->capacity) {
        settlement->capacity = MAX(2 * settlement->capacity, 8);
        settlement->steps =
            memory_resize(settlement->steps, settlement->capacity * sizeof *settlement->steps);
    }
    settlement->steps[settlement->count++] =
        (struct settle_step){action, claim, delay, why ? memory_text(why) : NULL};
}

struct settlement settlement_copy(const struct settlement *settlement)
{
    struct settlement copy = {.count = settlement->count, .capacity = settlement->count};
    copy.steps = memory_zeroed(copy.count, sizeof *copy.steps);
    for (size_t i = 0; i < copy.count; i++) {
        copy.steps[i] = settlement->steps[i];
        if (copy.steps[i].why)
            copy.steps[i].why = memory_text(copy.steps[i].why);
    }
    return copy;
}

void settlement_clear(struct settlement *settlement)
{
    for (size_t i = 0; i < settlement->count; i++)
        free(settlement->steps[i].why);
    free(settlement->steps);
    *settlement = (struct settlement){0};
}

static struct redis_command *build(void *arg, struct error *err)
{
    struct sending *sending = arg;
    const struct resource *subscription =
        catalog_attached(sending->queue->catalog, sending->subscription, err);
    if (!subscription)
        return NULL;

    struct buffer packed = {0};
    size_t end = MIN(sending->settlement.count, sending->from + SLICE_STEPS);
    int messages = 0;
    for (sending->to = sending->from; sending->to < end && messages < SLICE_MESSAGES;
         sending->to++) {
        const struct settle_step *step = &sending->settlement.steps[sending->to];
        pack_byte(&packed, step->action);
        pack_decimal(&packed, step->claim.batch);
        pack_word(&packed, step->claim.mask);
        pack_number(&packed, (int64_t)step->claim.token);
        pack_number(&packed, step->delay);
        pack_text(&packed, step->why ? step->why : "");
        messages += __builtin_popcount(step->claim.mask);
    }
    struct redis_command *command =
        script_with_policy(sending->queue, &script_settle, subscription);
    script_add_packed(command, &packed);
    return command;
}

static void on_settled(void *arg, const redisReply *reply, const struct error *err)
{
    struct sending *sending = arg;
    if (!err) {
        sending->from = sending->to;
        janitor_plan(sending->queue->janitor, sending->subscription, reply_delay(reply, 1));
    }
    if (!err && sending->from < sending->settlement.count) {
        script_run(sending->queue, REDIS_LANE_WORK, build, on_settled, sending);
        return;
    }
    if (sending->done)
        sending->done(sending->arg, err);
    settlement_clear(&sending->settlement);
    free(sending);
}

void settlement_send(struct queue *queue, uint64_t subscription, struct settlement *settlement,
                     queue_done_fn *done, void *arg)
{
    struct sending *sending = NEW(struct sending);
    *sending = (struct sending){queue, subscription, *settlement, .done = done, .arg = arg};
    *settlement = (struct settlement){0};
    script_run(queue, REDIS_LANE_WORK, build, on_settled, sending);
}
