#include "queue/admin.h"

#include "base/random.h"
#include "model/names.h"
#include "model/times.h"
#include "model/wire.h"

#define SNAPSHOT_LIFETIME (7 * DAY)
#define SHORTEST_SNAPSHOT_LIFETIME HOUR
#define MOST_RETIRING_SECRETS 4

Record *admin_put_topic(struct edit *edit, const Record *old, Topic *topic)
{
    Record *record = old ? edit_change(edit, old) : edit_create(edit, topic->name, 0);
    record->topic = topic;
    record->source = RECORD__SOURCE__API;
    return record;
}

static const char *dead_letter_topic(const Subscription *subscription)
{
    const DeadLetterPolicy *policy = subscription->dead_letter_policy;
    return policy ? policy->dead_letter_topic : "";
}

static const Record *find_topic(const struct edit *edit, const char *name, struct error *err)
{
    const Record *topic = edit_find(edit, name);
    if (!topic)
        catalog_find(edit->catalog, name, err);
    return topic;
}

Record *admin_put_subscription(struct edit *edit, const Record *old, Subscription *subscription,
                               struct error *err)
{
    const char *dead_letters = dead_letter_topic(subscription);
    bool is_same = old && strcmp(dead_letters, dead_letter_topic(old->subscription)) == 0;
    if (dead_letters[0] && !is_same && !find_topic(edit, dead_letters, err))
        return NULL;

    const Record *topic = old ? NULL : find_topic(edit, subscription->topic, err);
    if (!old && !topic)
        return NULL;
    Record *record =
        old ? edit_change(edit, old) : edit_create(edit, subscription->name, topic->id);
    record->subscription = subscription;
    record->source = RECORD__SOURCE__API;
    return record;
}

bool admin_check_editable(const Record *record, struct error *err)
{
    if (record->source != RECORD__SOURCE__FILE)
        return true;
    return error_set(err, STATUS_FAILED_PRECONDITION,
                     "%s is declared in the configuration file. Change it there and reload.",
                     record->name);
}

static bool check_idle(const struct edit *edit, const Record *record, Job__Task task,
                       struct error *err)
{
    if (!catalog_is_busy(edit->catalog, record->id, task))
        return true;
    const char *work = task == JOB__TASK__SEEK       ? "a seek"
                       : task == JOB__TASK__SNAPSHOT ? "the making of a snapshot"
                                                     : "a redrive";
    return error_set(err, STATUS_ABORTED, "%s is busy with %s. Try again when that has ended.",
                     record->name, work);
}

static bool check_topic_unused(const struct resource *topic, struct error *err)
{
    for (const struct resource *member = topic->slot->members; member; member = member->next)
        if (member->record->source == RECORD__SOURCE__FILE)
            return error_set(err, STATUS_FAILED_PRECONDITION,
                             "%s, which the configuration file declares, needs this topic.",
                             member->record->name);
    return true;
}

static bool purge(struct edit *edit, const Record *subscription, struct error *err)
{
    edit->job.task = JOB__TASK__PURGE;
    edit->job.subscription = subscription->id;
    return check_idle(edit, subscription, JOB__TASK__SNAPSHOT, err);
}

bool admin_delete(struct edit *edit, const struct resource *resource, struct error *err)
{
    const Record *record = resource->record;
    edit_delete(edit, record);
    if (record->subscription)
        return purge(edit, record, err);
    edit->job.task = JOB__TASK__TRIM;
    if (record->topic)
        return check_topic_unused(resource, err);
    edit->job.snapshot = record->id;
    return check_idle(edit, record, JOB__TASK__SEEK, err) &&
           check_idle(edit, record, JOB__TASK__SNAPSHOT, err);
}

bool admin_detach(struct edit *edit, const Record *subscription, struct error *err)
{
    edit_change(edit, subscription)->subscription->detached = true;
    return purge(edit, subscription, err);
}

static void retire_secret(struct edit *edit, Record *record, uint64_t salt, micros until)
{
    if (salt == 0 || until <= edit->now)
        return;
    RetiringSecret *secret = wire_new(&retiring_secret__descriptor, &edit->arena);
    secret->salt = salt;
    secret->until = until;
    record->retiring_secrets[record->n_retiring_secrets++] = secret;
}

Record *admin_rotate_secret(struct edit *edit, const Record *subscription, micros overlap,
                            struct error *err)
{
    size_t count = subscription->n_retiring_secrets;
    RetiringSecret *const *earlier = subscription->retiring_secrets;
    micros until = edit->now + overlap;
    Record *record = edit_change(edit, subscription);
    record->retiring_secrets = ARENA_ARRAY(&edit->arena, RetiringSecret *, count + 1);
    record->n_retiring_secrets = 0;
    retire_secret(edit, record, record->secret_salt, until);
    for (size_t i = 0; i < count; i++)
        retire_secret(edit, record, earlier[i]->salt, MIN(earlier[i]->until, until));
    record->secret_salt = random_id();
    if (record->n_retiring_secrets <= MOST_RETIRING_SECRETS)
        return record;
    error_set(err, STATUS_FAILED_PRECONDITION,
              "%d earlier secrets still sign. Wait for one to expire, or end them all with an "
              "overlap of 0s.",
              MOST_RETIRING_SECRETS);
    return NULL;
}

/* Starts a task that needs the subscription's queue to itself. */
static bool start_task(struct edit *edit, const Record *subscription, Job__Task task,
                       struct error *err)
{
    edit->job.task = task;
    edit->job.subscription = subscription->id;
    return catalog_attached(edit->catalog, subscription->id, err) &&
           check_idle(edit, subscription, JOB__TASK__SEEK, err) &&
           (task != JOB__TASK__SEEK || check_idle(edit, subscription, JOB__TASK__SNAPSHOT, err));
}

Record *admin_create_snapshot(struct edit *edit, const struct resource *subscription,
                              Snapshot *snapshot, micros oldest, struct error *err)
{
    micros expires = (oldest > 0 ? oldest : edit->now) + SNAPSHOT_LIFETIME;
    if (expires - edit->now < SHORTEST_SNAPSHOT_LIFETIME) {
        error_set(
            err, STATUS_FAILED_PRECONDITION,
            "The oldest unacked message is so old that the snapshot would last under an hour.");
        return NULL;
    }
    if (!start_task(edit, subscription->record, JOB__TASK__SNAPSHOT, err))
        return NULL;

    Record *record = edit_create(edit, snapshot->name, subscription->record->slot);
    record->snapshot = snapshot;
    snapshot->topic = subscription->record->subscription->topic;
    snapshot->expire_time = timestamp_new(expires, &edit->arena);
    edit->job.snapshot = record->id;
    return record;
}

bool admin_seek(struct edit *edit, const Record *subscription, const Record *snapshot, micros time,
                struct error *err)
{
    if (snapshot && snapshot->slot != subscription->slot)
        return error_set(err, STATUS_FAILED_PRECONDITION,
                         "%s is a snapshot of another topic than the subscription's.",
                         snapshot->name);
    if (snapshot && !check_idle(edit, snapshot, JOB__TASK__SNAPSHOT, err))
        return false;
    /* The change tells a push subscription's owner to let go of what it has fetched ahead. */
    edit_change(edit, subscription);
    edit->job.snapshot = snapshot ? snapshot->id : 0;
    edit->job.time = time;
    return start_task(edit, subscription, JOB__TASK__SEEK, err);
}

static const struct resource *only_subscription(const struct resource *topic, struct error *err)
{
    const struct resource *only = NULL;
    int count = 0;
    for (const struct resource *member = topic->slot->members; member; member = member->next)
        if (resource_subscribes(member)) {
            only = member;
            count++;
        }
    if (count == 1)
        return only;
    error_set(err, STATUS_FAILED_PRECONDITION, "The dead-letter topic %s has %s.",
              topic->record->name,
              count == 0 ? "no subscription to read dead letters from"
                         : "several subscriptions: name one in deadLetterSubscription");
    return NULL;
}

bool admin_redrive(struct edit *edit, const Record *subscription, const struct resource *source,
                   struct error *err)
{
    const char *dead_letters = dead_letter_topic(subscription->subscription);
    if (!source && !dead_letters[0])
        return error_set(err, STATUS_FAILED_PRECONDITION,
                         "%s has no dead-letter policy. If it had one before, name where its dead "
                         "letters are in deadLetterSubscription.",
                         subscription->name);
    if (!source) {
        const struct resource *topic = catalog_find(edit->catalog, dead_letters, err);
        source = topic ? only_subscription(topic, err) : NULL;
    }
    if (!source || !catalog_attached(edit->catalog, source->record->id, err))
        return false;

    edit_change(edit, subscription);
    edit->job.dead_letter_subscription = source->record->id;
    return check_idle(edit, subscription, JOB__TASK__REDRIVE, err) &&
           start_task(edit, subscription, JOB__TASK__REDRIVE, err);
}
