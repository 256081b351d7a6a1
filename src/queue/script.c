#include "queue/script.h"

#include "base/memory.h"
#include "base/random.h"
#include "model/times.h"
#include "queue/keys.h"
#include "queue/rewind.h"

#define MOST_REFRESHES 32

/* With no retry policy, a pulled message comes back at once, as in Pub/Sub. */
#define PUSH_MINIMUM_BACKOFF SECOND
#define PUSH_MAXIMUM_BACKOFF (10 * MINUTE)

struct run {
    struct queue *queue;
    enum redis_lane lane;
    script_build_fn *build;
    redis_done_fn *done;
    void *arg;
    int refreshes;
    uint64_t slot;   /* of the latest try */
    int64_t version; /* of the catalog that it was built from */
};

static void attempt(struct run *run);

static void finish(struct run *run, const redisReply *reply, const struct error *err)
{
    run->done(run->arg, reply, err);
    free(run);
}

static void go_on(void *arg, const struct error *err)
{
    if (err)
        finish(arg, NULL, err);
    else
        attempt(arg);
}

static void on_refreshed(void *arg, const struct error *err)
{
    struct run *run = arg;
    if (!err && run->slot && run->version == catalog_stamp(run->queue->catalog).version)
        rewind_repair(run->queue, run->slot, go_on, run);
    else
        go_on(run, err);
}

static void refresh(struct run *run)
{
    run->refreshes++;
    catalog_refresh(run->queue->catalog, on_refreshed, run);
}

static void on_reply(void *arg, const redisReply *reply, const struct error *err)
{
    struct run *run = arg;
    if (err || !reply_is(reply, "stale"))
        finish(run, reply, err);
    else if (run->refreshes < MOST_REFRESHES)
        refresh(run);
    else
        finish(run, NULL,
               &(struct error){STATUS_UNAVAILABLE, "The topic is being changed. Try again."});
}

static void attempt(struct run *run)
{
    struct error err;
    struct redis_command *command = run->build(run->arg, &err);
    if (command) {
        size_t size;
        run->slot = key_slot(redis_command_key(command, &size));
        run->version = catalog_stamp(run->queue->catalog).version;
        redis_send(run->queue->redis, run->lane, command, on_reply, run);
    } else if (run->refreshes == 0) {
        refresh(run);
    } else {
        finish(run, NULL, &err);
    }
}

void script_run(struct queue *queue, enum redis_lane lane, script_build_fn *build,
                redis_done_fn *done, void *arg)
{
    struct run *run = NEW(struct run);
    *run = (struct run){queue, lane, build, done, .arg = arg};
    if (queue->trouble.status == STATUS_OK)
        attempt(run);
    else
        refresh(run);
}

struct redis_command *script_in_slot(const struct queue *queue, const struct redis_script *script,
                                     uint64_t slot)
{
    struct redis_command *command = redis_script_command(script, 1);
    redis_add_text(command, slot_key(slot, "topic").text);
    redis_add_number(command, catalog_stamp(queue->catalog).version);
    redis_add_text(command, queue->hint_channel);
    return command;
}

struct redis_command *script_on_subscription(const struct queue *queue,
                                             const struct redis_script *script,
                                             const struct resource *subscription)
{
    struct redis_command *command = script_in_slot(queue, script, subscription->record->slot);
    redis_add_text(command, id_text(subscription->record->id).text);
    return command;
}

struct redis_command *script_with_policy(const struct queue *queue,
                                         const struct redis_script *script,
                                         const struct resource *subscription)
{
    const Subscription *settings = subscription->record->subscription;
    const DeadLetterPolicy *dead_letters = settings->dead_letter_policy;
    micros minimum = 0, maximum = 0;
    if (settings->retry_policy) {
        minimum = duration_micros(settings->retry_policy->minimum_backoff);
        maximum = duration_micros(settings->retry_policy->maximum_backoff);
    } else if (resource_pushes(subscription)) {
        minimum = PUSH_MINIMUM_BACKOFF;
        maximum = PUSH_MAXIMUM_BACKOFF;
    }

    struct buffer policy = {0};
    pack_byte(&policy, settings->enable_message_ordering);
    pack_byte(&policy, catalog_dead_letter_topic(queue->catalog, subscription) != NULL);
    pack_word(&policy, dead_letters ? (uint32_t)dead_letters->max_delivery_attempts : 0);
    pack_number(&policy, minimum);
    pack_number(&policy, maximum);
    pack_number(&policy, resource_retention(subscription));
    pack_word(&policy, (uint32_t)random_mix((uint64_t)clock_now()) >> 1); /* seeds the jitter */

    struct redis_command *command = script_on_subscription(queue, script, subscription);
    script_add_packed(command, &policy);
    return command;
}

void script_add_packed(struct redis_command *command, struct buffer *packed)
{
    redis_add(command, buffer_text(packed), packed->size);
    buffer_clear(packed);
}
