/* A channel holds slots, each one line and one unit of the sender's budget. It keeps an idle slot
 * for its next POST, but gives it up sooner while other channels wait for room.
 *
 * Outcomes are reported from the sender's own timer, so a callback never frees a line under it. */
#include "push/transport/sender.h"

#include <utlist.h>

#include "base/memory.h"
#include "base/timer.h"
#include "push/transport/budget.h"
#include "push/transport/driver.h"
#include "push/transport/line.h"

#define MAX_IDLE (30 * SECOND)

struct slot {
    struct channel *channel;
    struct line *line;
    struct slot **list; /* the one that it is in */
    struct slot *prev, *next;
};

struct channel {
    struct sender *sender;
    struct destination destination;
    struct slot *full;
    struct slot *open; /* those with room, the warmest first */
    int held;
    struct post *posts; /* all that are not yet reported; owned */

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
    struct post *finished;
    struct timer *report_timer;
};

static void stop_waiting(struct channel *channel)
{
    if (!channel->prev)
        return;
    DL_DELETE(channel->sender->waiting, channel);
    channel->prev = NULL;
}

static void unlist(struct slot *slot)
{
    DL_DELETE(*slot->list, slot);
}

static void enlist(struct slot *slot)
{
    struct channel *channel = slot->channel;
    slot->list = line_has_room(slot->line) ? &channel->open : &channel->full;
    if (line_is_down(slot->line))
        DL_APPEND(*slot->list, slot);
    else
        DL_PREPEND(*slot->list, slot);
}

static int room_in_budget(const struct channel *channel)
{
    return budget_room(channel->sender->budget, channel->sender->unused, channel->held);
}

/* A slot in neither list yet, or NULL if the channel may not have another. */
static struct slot *take_slot(struct channel *channel)
{
    if (room_in_budget(channel) == 0)
        return NULL;
    struct slot *slot = NEW(struct slot);
    slot->channel = channel;
    slot->line = line_new(&channel->destination, slot);
    channel->held++;
    channel->sender->unused--;
    return slot;
}

/* For a slot that is in neither list, or whose lists go with it. */
static void free_slot(struct slot *slot)
{
    slot->channel->held--;
    slot->channel->sender->unused++;
    line_free(slot->line);
    free(slot);
}

/* Whether the channel has an open slot, once it has taken one if it needs to and may. */
static bool secure_slot(struct channel *channel)
{
    struct slot *slot = channel->open ? NULL : take_slot(channel);
    if (slot)
        enlist(slot);
    return channel->open;
}

static void end_wait(struct channel *channel)
{
    stop_waiting(channel);
    timer_soon(channel->room_timer);
}

static void serve_waiting(struct sender *sender)
{
    struct channel *channel, *next;
    DL_FOREACH_SAFE(sender->waiting, channel, next) {
        if (sender->unused == 0)
            break;
        if (secure_slot(channel))
            end_wait(channel);
    }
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

static bool should_give_up(const struct slot *slot)
{
    const struct channel *channel = slot->channel;
    if (!line_is_empty(slot->line))
        return false;
    micros idle_for = line_idle_for(slot->line);
    /* Its last connection goes only to a channel that has none, never to one that hangs on many. */
    return idle_for >= MAX_IDLE || owes_slot(channel) ||
           (idle_for > 0 && channel->held > 1 && channel->sender->waiting);
}

static void on_done(struct post *post)
{
    struct sender *sender = post->channel->sender;
    DL_APPEND(sender->finished, post);
    timer_soon(sender->report_timer);
}

static void report(void *arg)
{
    struct sender *sender = arg;
    for (struct post *post; (post = sender->finished);) {
        DL_DELETE(sender->finished, post);
        DL_DELETE2(post->channel->posts, post, older, newer);
        struct outcome outcome = post_outcome(post);
        post->done(post->arg, &outcome);
        post_free(post);
    }
}

static void place(struct channel *channel, struct post *post)
{
    struct slot *slot = channel->open;
    while (slot && post_goes_alone(post) && !line_is_empty(slot->line))
        slot = slot->next;
    if (slot)
        unlist(slot);
    else
        slot = take_slot(channel);
    if (slot) {
        line_post(slot->line, post);
        enlist(slot);
    } else {
        post_fail(post, outcome_failure(OUTCOME_NOT_SENT, "no connection to spare"));
        on_done(post);
    }
}

static void on_change(void *owner, struct post *returned)
{
    struct slot *slot = owner;
    struct channel *channel = slot->channel;
    /* One that merely ticks keeps its place, so that those not needed stay idle. */
    if (!line_is_empty(slot->line) || line_idle_for(slot->line) == 0 || line_is_down(slot->line)) {
        unlist(slot);
        enlist(slot);
    }
    struct post *post, *next;
    DL_FOREACH_SAFE(returned, post, next)
        place(channel, post);

    if (should_give_up(slot)) {
        unlist(slot);
        free_slot(slot);
        serve_waiting(channel->sender);
    } else if (channel->prev && channel->open) {
        end_wait(channel);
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

struct sender *sender_new(struct event_base *base, struct trust *trust, const struct egress *egress,
                          int connection_budget)
{
    CHECK(connection_budget > 0);
    struct sender *sender = NEW(struct sender);
    sender->base = base;
    sender->trust = trust;
    sender->egress = egress;
    sender->driver = driver_new(base);
    sender->report_timer = timer_new(base, report, sender);
    sender->budget = sender->unused = connection_budget;
    return sender;
}

void sender_free(struct sender *sender)
{
    if (!sender)
        return;
    CHECK(sender->unused == sender->budget);
    timer_free(sender->report_timer);
    driver_free(sender->driver);
    free(sender);
}

struct channel *channel_new(struct sender *sender, const char *url, struct egress_class class,
                            struct identity *identity, enum http_version version)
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
        .on_change = on_change,
    };
    destination_set_url(&channel->destination, url);
    destination_set_version(&channel->destination, version);
    channel->room_timer = timer_new(sender->base, on_room, channel);
    return channel;
}

static void free_slots(struct slot *slots)
{
    struct slot *slot, *next;
    DL_FOREACH_SAFE(slots, slot, next)
        free_slot(slot);
}

void channel_free(struct channel *channel)
{
    if (!channel)
        return;
    stop_waiting(channel);
    free_slots(channel->full);
    free_slots(channel->open);
    struct post *post, *next, *of_others = NULL;
    DL_FOREACH_SAFE(channel->sender->finished, post, next)
        if (post->channel != channel)
            DL_APPEND(of_others, post);
    channel->sender->finished = of_others;
    DL_FOREACH_SAFE2(channel->posts, post, next, newer)
        post_free(post);
    serve_waiting(channel->sender);

    timer_free(channel->room_timer);
    destination_clear(&channel->destination);
    free(channel);
}

bool channel_has_room(const struct channel *channel)
{
    return channel->open || room_in_budget(channel) > 0;
}

bool channel_is_multiplexed(const struct channel *channel)
{
    return channel->destination.posts_per_line > 1;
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
    struct post *post = post_new(request, clock_now() + timeout);
    post->channel = channel;
    post->done = done;
    post->arg = arg;
    DL_APPEND2(channel->posts, post, older, newer);
    place(channel, post);
}

bool channel_has_sent(const struct channel *channel, const void *arg)
{
    const struct post *post;
    DL_SEARCH_SCALAR2(channel->posts, post, arg, arg, newer);
    return post && post->stage >= POST_WRITING &&
           (!post->failure || outcome_is_attempt(post->failure));
}
