/* A channel holds slots, each one line and one unit of the sender's budget. It keeps an idle slot
 * for its next POST, but gives it up sooner while other channels wait for room. */
#include "push/sender.h"

#include <utlist.h>

#include "base/memory.h"
#include "base/timer.h"
#include "push/budget.h"
#include "push/driver.h"
#include "push/line.h"

#define MAX_IDLE (30 * SECOND)

struct slot {
    struct channel *channel;
    struct line *line;
    channel_done_fn *done;
    void *arg;
    struct slot *prev, *next;
};

/* A POST that found no room, until its callback has run. */
struct refusal {
    struct channel *channel;
    struct timer *timer;
    channel_done_fn *done;
    void *arg;
    struct refusal *prev, *next;
};

struct channel {
    struct sender *sender;
    struct destination destination;
    struct slot *busy;
    struct slot *idle; /* the warmest first */
    int held, idle_count;
    struct refusal *refusals;

    channel_room_fn *room;
    void *room_arg;
    struct timer *room_timer;
    struct channel *prev, *next; /* in sender->waiting; prev is NULL when it is not */
};

struct sender {
    struct event_base *base;
    struct trust *trust;
    const struct egress *egress;
    struct driver *driver;
    int budget, unused;
    struct channel *waiting; /* for room, the longest first */
};

static void stop_waiting(struct channel *channel)
{
    if (!channel->prev)
        return;
    DL_DELETE(channel->sender->waiting, channel);
    channel->prev = NULL;
}

static void add_idle(struct slot *slot)
{
    struct channel *channel = slot->channel;
    if (line_is_connected(slot->line))
        DL_PREPEND(channel->idle, slot);
    else
        DL_APPEND(channel->idle, slot);
    channel->idle_count++;
    if (channel->prev) {
        stop_waiting(channel);
        timer_soon(channel->room_timer);
    }
}

static void remove_idle(struct slot *slot)
{
    DL_DELETE(slot->channel->idle, slot);
    slot->channel->idle_count--;
}

/* Whether the channel has an idle slot, once it has taken one if it needs to and may. */
static bool secure_slot(struct channel *channel)
{
    if (!channel->idle && channel_has_room(channel)) {
        struct slot *slot = NEW(struct slot);
        slot->channel = channel;
        slot->line = line_new(&channel->destination, slot);
        channel->held++;
        channel->sender->unused--;
        add_idle(slot);
    }
    return channel->idle;
}

/* For a slot that is in neither list. */
static void free_slot(struct slot *slot)
{
    slot->channel->held--;
    slot->channel->sender->unused++;
    line_free(slot->line);
    free(slot);
}

static void serve_waiting(struct sender *sender)
{
    struct channel *channel, *next;
    DL_FOREACH_SAFE(sender->waiting, channel, next) {
        if (sender->unused == 0)
            break;
        secure_slot(channel);
    }
}

static void give_up_slot(struct slot *slot)
{
    struct sender *sender = slot->channel->sender;
    free_slot(slot);
    serve_waiting(sender);
}

static bool someone_starves(const struct sender *sender)
{
    if (sender->unused > 0)
        return false;
    const struct channel *channel;
    DL_FOREACH(sender->waiting, channel)
        if (channel->held == 0)
            return true;
    return false;
}

/* A slot that the channel could not take back is more than its share. */
static bool owes_slot(const struct channel *channel)
{
    const struct sender *sender = channel->sender;
    return sender->waiting &&
           (budget_room(sender->budget, sender->unused + 1, channel->held - 1) == 0 ||
            someone_starves(sender));
}

static void on_done(void *owner, const struct outcome *outcome)
{
    struct slot *slot = owner;
    channel_done_fn *done = slot->done;
    void *arg = slot->arg;
    DL_DELETE(slot->channel->busy, slot);
    if (owes_slot(slot->channel))
        give_up_slot(slot);
    else
        add_idle(slot);
    done(arg, outcome);
}

static void on_idle(void *owner, micros idle_for)
{
    struct slot *slot = owner;
    const struct channel *channel = slot->channel;
    /* Its last connection goes only to a channel that has none, never to one that hangs on many. */
    bool needed = channel->held > 1 ? channel->sender->waiting != NULL : owes_slot(channel);
    if (needed || idle_for >= MAX_IDLE) {
        remove_idle(slot);
        give_up_slot(slot);
    }
}

static void on_room(void *arg)
{
    struct channel *channel = arg;
    if (secure_slot(channel))
        channel->room(channel->room_arg);
    else
        DL_APPEND(channel->sender->waiting, channel);
}

static void free_refusal(struct refusal *refusal)
{
    DL_DELETE(refusal->channel->refusals, refusal);
    timer_free(refusal->timer);
    free(refusal);
}

static void on_refusal(void *arg)
{
    struct refusal refusal = *(struct refusal *)arg;
    free_refusal(arg);
    struct outcome outcome = outcome_failure(OUTCOME_NOT_SENT, "no connection to spare");
    refusal.done(refusal.arg, &outcome);
}

static void refuse(struct channel *channel, channel_done_fn *done, void *arg)
{
    struct refusal *refusal = NEW(struct refusal);
    *refusal = (struct refusal){.channel = channel, .done = done, .arg = arg};
    refusal->timer = timer_new(channel->sender->base, on_refusal, refusal);
    timer_set(refusal->timer, 0);
    DL_APPEND(channel->refusals, refusal);
}

struct sender *sender_new(struct event_base *base, struct trust *trust, const struct egress *egress,
                          int connection_budget)
{
    CHECK(connection_budget > 0);
    struct sender *sender = NEW(struct sender);
    sender->base = base;
    sender->trust = trust;
    sender->egress = egress;
    sender->driver = driver_new(base);
    sender->budget = sender->unused = connection_budget;
    return sender;
}

void sender_free(struct sender *sender)
{
    if (!sender)
        return;
    CHECK(sender->unused == sender->budget);
    driver_free(sender->driver);
    free(sender);
}

struct channel *channel_new(struct sender *sender, const char *url, struct egress_class class,
                            struct identity *identity)
{
    struct channel *channel = NEW(struct channel);
    channel->sender = sender;
    channel->destination = (struct destination){
        .base = sender->base,
        .driver = sender->driver,
        .trust = sender->trust,
        .identity = identity_hold(identity),
        .rules = {sender->egress, class, egress_way(sender->egress, class, url)},
        .on_done = on_done,
        .on_idle = on_idle,
    };
    destination_set_url(&channel->destination, url);
    channel->room_timer = timer_new(sender->base, on_room, channel);
    return channel;
}

void channel_free(struct channel *channel)
{
    if (!channel)
        return;
    stop_waiting(channel);
    struct slot *slot, *next_slot;
    DL_CONCAT(channel->busy, channel->idle);
    DL_FOREACH_SAFE(channel->busy, slot, next_slot)
        free_slot(slot);
    struct refusal *refusal, *next_refusal;
    DL_FOREACH_SAFE(channel->refusals, refusal, next_refusal)
        free_refusal(refusal);
    serve_waiting(channel->sender);

    timer_free(channel->room_timer);
    destination_clear(&channel->destination);
    free(channel);
}

int channel_room(const struct channel *channel)
{
    const struct sender *sender = channel->sender;
    return channel->idle_count + budget_room(sender->budget, sender->unused, channel->held);
}

bool channel_has_room(const struct channel *channel)
{
    return channel_room(channel) > 0;
}

void channel_wait_for_room(struct channel *channel, channel_room_fn *room, void *arg)
{
    channel->room = room;
    channel->room_arg = arg;
    if (!channel->prev)
        timer_set_sooner(channel->room_timer, 0);
}

void channel_post(struct channel *channel, struct request *request, micros timeout,
                  channel_done_fn *done, void *arg)
{
    if (!secure_slot(channel)) {
        request_clear(request);
        refuse(channel, done, arg);
        return;
    }
    struct slot *slot = channel->idle;
    remove_idle(slot);
    DL_APPEND(channel->busy, slot);
    slot->done = done;
    slot->arg = arg;
    line_post(slot->line, request, timeout);
}

bool channel_has_sent(const struct channel *channel, const void *arg)
{
    const struct slot *slot;
    DL_SEARCH_SCALAR(channel->busy, slot, arg, arg);
    return slot && line_has_sent(slot->line);
}
