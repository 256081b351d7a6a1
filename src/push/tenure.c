#include "push/tenure.h"

#include "base/macros.h"
#include "base/timer.h"
#include "queue/fleet.h"

#define WAIT_AFTER_ERROR (250 * MILLISECOND)

/* A shorter rest is over before anyone can count this gateway as dead. */
#define SHORTEST_RECORDED_REST (3 * SECOND)

#define EVICTION_INTERVAL (3 * SECOND)

void tenure_init(struct tenure *tenure, struct queue *queue, uint64_t subscription,
                 struct timer *progress)
{
    *tenure = (struct tenure){.queue = queue, .subscription = subscription, .progress = progress};
}

static void on_sent(void *arg, const struct error *err)
{
    struct tenure *tenure = arg;
    tenure->is_sending = false;
    tenure->has_failed = err;
    tenure->next_step_at = err ? clock_now() + WAIT_AFTER_ERROR : 0;
    /* A gateway that is shutting down does not insist: it will soon count as dead. */
    tenure->has_resigned =
        tenure->step == HANDOVER_RESIGN && (!err || fleet_is_retired(tenure->queue->fleet));
    timer_soon(tenure->progress);
}

static void send_step(struct tenure *tenure, struct handover handover)
{
    handover.subscription = tenure->subscription;
    tenure->step = handover.step;
    tenure->is_sending = true;
    handover_send(tenure->queue, &handover, on_sent, tenure);
}

static void send_rest(struct tenure *tenure, enum handover_step step)
{
    tenure->recorded_until = tenure->rest.until;
    send_step(tenure, (struct handover){.step = step,
                                        .owner = fleet_name(tenure->queue->fleet),
                                        .rest_until = tenure->rest.until,
                                        .rest_reason = tenure->rest.limit});
}

micros tenure_keep(struct tenure *tenure, micros now)
{
    tenure->has_resigned = false;
    bool is_recorded = tenure->rest.until == tenure->recorded_until && !tenure->has_failed;
    if (tenure->is_sending || is_recorded ||
        MAX(tenure->rest.until, tenure->recorded_until) < now + SHORTEST_RECORDED_REST)
        return NEVER;
    if (now < tenure->next_step_at)
        return tenure->next_step_at;
    send_rest(tenure, HANDOVER_STAY);
    return NEVER;
}

void tenure_note_new_settings(struct tenure *tenure)
{
    tenure->recorded_until = 0;
}

bool tenure_resign(struct tenure *tenure, micros now)
{
    if (tenure->is_sending || tenure->has_resigned)
        return tenure->has_resigned;
    if (now < tenure->next_step_at)
        timer_set(tenure->progress, tenure->next_step_at - now);
    else
        send_rest(tenure, HANDOVER_RESIGN);
    return false;
}

bool tenure_is_resigning(const struct tenure *tenure)
{
    return tenure->is_sending && tenure->step == HANDOVER_RESIGN;
}

bool tenure_contest(struct tenure *tenure, const char *owner, micros since, micros now)
{
    if (!tenure->is_sending && now - MAX(since, tenure->evicted_at) >= EVICTION_INTERVAL) {
        tenure->evicted_at = now;
        send_step(tenure, (struct handover){.step = HANDOVER_EVICT, .owner = owner});
    }
    return tenure->evicted_at > since || fleet_has_lost(tenure->queue->fleet, owner, since);
}
