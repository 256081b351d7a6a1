#include "queue/handover.h"

#include "base/memory.h"
#include "model/wire.h"
#include "queue/script.h"
#include "queue/stored.pb-c.h"

struct sending {
    struct queue *queue;
    struct handover handover;
    char *owner;
    queue_done_fn *done;
    void *arg;
};

static struct redis_command *build(void *arg, struct error *err)
{
    static const char *const steps[] = {
        [HANDOVER_STAY] = "stay", [HANDOVER_RESIGN] = "resign", [HANDOVER_EVICT] = "evict"};
    const struct sending *sending = arg;
    const struct handover *handover = &sending->handover;
    const struct resource *subscription =
        catalog_attached(sending->queue->catalog, handover->subscription, err);
    if (!subscription)
        return NULL;

    struct buffer packed = {0};
    if (handover->rest_until > 0) {
        Report rest = REPORT__INIT;
        rest.rest = MAX(handover->rest_until - clock_now(), 1); /* 0 would pack to nothing */
        rest.rest_reason = handover->rest_reason;
        wire_pack(&rest, &packed);
    }
    struct redis_command *command =
        script_on_subscription(sending->queue, &script_hand_over, subscription);
    redis_add_text(command, sending->owner);
    redis_add_text(command, steps[handover->step]);
    script_add_packed(command, &packed);
    return command;
}

static void on_sent(void *arg, UNUSED const redisReply *reply, const struct error *err)
{
    struct sending *sending = arg;
    sending->done(sending->arg, err);
    free(sending->owner);
    free(sending);
}

void handover_send(struct queue *queue, const struct handover *handover, queue_done_fn *done,
                   void *arg)
{
    struct sending *sending = NEW(struct sending);
    *sending = (struct sending){queue, *handover, memory_text(handover->owner), done, arg};
    script_run(queue, REDIS_LANE_WORK, build, on_sent, sending);
}
