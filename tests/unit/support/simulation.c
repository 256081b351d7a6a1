#include "support/simulation.h"

#include <math.h>

#include "base/check.h"
#include "base/memory.h"
#include "push/rate/window.h"
#include "support/unit.h"

#define ROUND_TRIP 500
#define SCALING_TICKS 20
#define LATENCY_BINS 60000 /* of a millisecond */
#define RING (1 << 17)     /* more than are ever waiting in one line */

struct message {
    micros published_at;
    int attempt;
    bool poison;
};

struct post {
    struct message message;
    struct window_ticket ticket;
    micros sent_at;
    micros retry_after;
    enum window_outcome outcome;
    bool abandoned; /* it timed out in the endpoint's queue, which will serve it all the same */
};

enum happening {
    SERVED,
    REPLIED,
    RETRY_DUE,
    PUBLISHED
};

struct event {
    micros at;
    enum happening what;
    int subject; /* a post, or for PUBLISHED a publishing */
};

/* A double-ended line of posts. */
struct line {
    int items[RING];
    unsigned head;
    unsigned tail;
};

struct world {
    struct scenario scenario;
    struct phase phase;
    struct window window;
    struct run run;
    struct post posts[RING]; /* one for each message under way */
    struct line unused, fresh, retries, queued;
    struct event events[RING]; /* a heap, from index 1 */
    int latencies[LATENCY_BINS];
    uint64_t seed;
    micros now;
    micros loop_free_at;
    unsigned patient; /* no post ahead of this place in `queued` can still time out */
    int event_count, posts_made, next_phase, busy, warm, queued_ticks;
    bool endless;
};

static bool is_empty(const struct line *line)
{
    return line->head == line->tail;
}

static void push(struct line *line, int item)
{
    CHECK(line->tail - line->head < RING);
    line->items[line->tail++ % RING] = item;
}

static int pop(struct line *line)
{
    return line->items[line->head++ % RING];
}

static void schedule(struct world *world, micros at, enum happening what, int subject)
{
    int place = ++world->event_count;
    CHECK(place < RING);
    for (; place > 1 && world->events[place / 2].at > at; place /= 2)
        world->events[place] = world->events[place / 2];
    world->events[place] = (struct event){at, what, subject};
}

static struct event take_event(struct world *world)
{
    struct event *events = world->events;
    struct event first = events[1];
    struct event last = events[world->event_count--];
    int place = 1;
    for (int child = 2; child <= world->event_count; place = child, child *= 2) {
        child += child < world->event_count && events[child + 1].at < events[child].at;
        if (events[child].at >= last.at)
            break;
        events[place] = events[child];
    }
    events[place] = last;
    return first;
}

static bool chance(struct world *world, double probability)
{
    return probability > 0 && seeded_fraction(&world->seed) < probability;
}

static int new_post(struct world *world, struct message message)
{
    int id = is_empty(&world->unused) ? world->posts_made++ : pop(&world->unused);
    CHECK(id < RING);
    world->posts[id] = (struct post){.message = message};
    return id;
}

static void reply(struct world *world, int id, enum window_outcome outcome, micros at)
{
    struct post *post = &world->posts[id];
    micros deadline = post->sent_at + world->scenario.timeout;
    post->outcome = at > deadline ? WINDOW_TIMEOUT : outcome;
    schedule(world, MIN(at, deadline), REPLIED, id);
}

static micros service_time(struct world *world)
{
    double radius = sqrt(-2 * log(1 - seeded_fraction(&world->seed)));
    double normal = radius * cos(2 * M_PI * seeded_fraction(&world->seed));
    double sigma = world->phase.sigma > 0 ? world->phase.sigma : 0.1;
    micros time = (micros)((double)world->phase.service * exp(sigma * normal));
    if (world->warm == 0)
        return time + world->phase.cold_start;
    world->warm--;
    return time;
}

static void serve(struct world *world, int id)
{
    struct post *post = &world->posts[id];
    micros done_at = world->now + service_time(world);
    if (world->phase.slots != UNLIMITED || world->phase.cold_start > 0) {
        world->busy++;
        schedule(world, done_at, SERVED, 0);
    }
    if (post->abandoned) {
        push(&world->unused, id);
        return;
    }
    micros reply_at = done_at + ROUND_TRIP;
    if (world->scenario.loop_cost > 0) {
        reply_at = MAX(reply_at, world->loop_free_at) + world->scenario.loop_cost;
        reply_at += chance(world, 1e-4) ? 30 * MILLISECOND : 0;
        world->loop_free_at = reply_at;
    }
    bool fails = post->message.poison || chance(world, world->phase.errors);
    post->retry_after = post->message.poison ? world->scenario.poison_retry_after : 0;
    reply(world, id, fails ? WINDOW_FAILURE : WINDOW_SUCCESS, reply_at);
}

static void serve_queue(struct world *world)
{
    while (!is_empty(&world->queued) && world->busy < world->phase.slots)
        serve(world, pop(&world->queued));
    world->patient = MAX(world->patient, world->queued.head);
}

static void receive(struct world *world, int id)
{
    struct post *post = &world->posts[id];
    if (world->phase.health == UNREACHABLE) {
        reply(world, id, WINDOW_UNREACHABLE, world->now + ROUND_TRIP);
    } else if (world->phase.health == HANGING ||
               (post->message.poison && world->scenario.poison_hangs)) {
        reply(world, id, WINDOW_TIMEOUT, NEVER);
    } else if (world->busy < world->phase.slots) {
        serve(world, id);
    } else if (world->phase.queues) {
        push(&world->queued, id);
    } else {
        post->retry_after = world->phase.retry_after;
        reply(world, id, WINDOW_FAILURE, world->now + ROUND_TRIP);
    }
}

static struct tally *tick_of(struct world *world)
{
    return &world->run.ticks[world->now / TICK];
}

static bool offer(struct world *world, struct line *line, bool newest)
{
    if (is_empty(line))
        return false;
    int id = line->items[(newest ? line->tail - 1 : line->head) % RING];
    struct post *post = &world->posts[id];
    struct window_message message = {post->message.attempt,
                                     post->message.attempt == world->scenario.attempts};
    if (!window_admits(&world->window, message, world->now))
        return false;
    if (newest)
        line->tail--;
    else
        line->head++;
    post->ticket = window_send(&world->window, message, world->now);
    CHECK(window_in_flight(&world->window) <= world->scenario.cap);
    post->sent_at = world->now;
    post->retry_after = 0;
    tick_of(world)->posts++;
    receive(world, id);
    return true;
}

static void publish(struct world *world, bool poison)
{
    struct message message = {world->now, world->scenario.first_attempt, poison};
    push(&world->fresh, new_post(world, message));
}

static bool send_one(struct world *world)
{
    if (world->endless && is_empty(&world->fresh))
        publish(world, chance(world, world->scenario.poison));
    enum window_preference preference = window_preference(&world->window);
    if (preference == WINDOW_RETRIES_FIRST)
        return offer(world, &world->retries, false) || offer(world, &world->fresh, false);
    return offer(world, &world->fresh, preference == WINDOW_NEWEST_FRESH_FIRST) ||
           offer(world, &world->retries, false);
}

static void acked(struct world *world, const struct post *post)
{
    micros latency = world->now - post->sent_at;
    tick_of(world)->acks++;
    tick_of(world)->latency += (double)latency;
    if (world->now >= 10 * SECOND)
        world->latencies[MIN(latency / MILLISECOND, LATENCY_BINS - 1)]++;
    world->run.longest_wait = MAX(world->run.longest_wait, world->now - post->message.published_at);
}

static void settle(struct world *world, int id)
{
    struct post *post = &world->posts[id];
    window_finish(&world->window, post->ticket, post->outcome, post->retry_after, world->now);
    world->run.timeouts += post->outcome == WINDOW_TIMEOUT;
    tick_of(world)->failures += post->outcome != WINDOW_SUCCESS;
    if (post->outcome == WINDOW_SUCCESS) {
        acked(world, post);
    } else if (post->message.attempt == world->scenario.attempts) {
        world->run.dead_poison += post->message.poison;
        world->run.dead_good += !post->message.poison;
    } else {
        double backoff = (double)(world->scenario.backoff << MIN(post->message.attempt - 1, 9));
        backoff *= 1 + world->scenario.jitter * seeded_fraction(&world->seed);
        post->message.attempt++;
        schedule(world, world->now + MAX((micros)backoff, post->retry_after), RETRY_DUE, id);
        return;
    }
    push(&world->unused, id);
}

static void abandon_overdue(struct world *world)
{
    for (; world->patient < world->queued.tail; world->patient++) {
        struct post *post = &world->posts[world->queued.items[world->patient % RING]];
        if (post->sent_at + world->scenario.timeout > world->now)
            return;
        int id = new_post(world, post->message);
        world->posts[id] = *post;
        world->posts[id].outcome = WINDOW_TIMEOUT;
        post->abandoned = true;
        settle(world, id);
    }
}

static void happen(struct world *world, struct event event)
{
    if (event.what == SERVED) {
        world->busy--;
        world->warm++;
        serve_queue(world);
    } else if (event.what == REPLIED) {
        settle(world, event.subject);
    } else if (event.what == RETRY_DUE) {
        push(&world->retries, event.subject);
    } else {
        struct publishing *publishing = &world->scenario.published[event.subject];
        publish(world, publishing->poison);
        if (--publishing->count > 0)
            schedule(world, world->now + publishing->every, PUBLISHED, event.subject);
    }
}

/* The endpoint changes, and POSTs in its queue time out, only on a tick. */
static void tick(struct world *world)
{
    const struct phase *next = world->scenario.phases + world->next_phase;
    if (world->next_phase < (int)COUNT_OF(world->scenario.phases) && next->from == world->now) {
        world->phase = *next;
        world->next_phase++;
        world->warm = 0;
    }
    world->queued_ticks += !is_empty(&world->queued);
    if (world->now / TICK % SCALING_TICKS == 0) {
        if (world->phase.slots < world->phase.grows_to && 2 * world->queued_ticks >= SCALING_TICKS)
            world->phase.slots *= 2;
        world->queued_ticks = 0;
    }
    abandon_overdue(world);
    serve_queue(world);
    tick_of(world)->window = window_size(&world->window);
}

static micros latency_p99(const struct world *world)
{
    double above = run_tally(&world->run, 10 * SECOND, world->run.duration).acks / 100;
    int bin = LATENCY_BINS - 1;
    for (; bin > 0 && above >= world->latencies[bin]; bin--)
        above -= world->latencies[bin];
    return (bin + 1) * MILLISECOND;
}

static struct scenario with_defaults(struct scenario scenario)
{
    scenario.duration = scenario.duration ? scenario.duration : MINUTE;
    scenario.timeout = scenario.timeout ? scenario.timeout : 10 * SECOND;
    scenario.backoff = scenario.backoff ? scenario.backoff : 100 * MILLISECOND;
    scenario.jitter = scenario.jitter > 0 ? scenario.jitter : 0.2;
    scenario.cap = scenario.cap ? scenario.cap : 1000;
    scenario.attempts = scenario.attempts ? scenario.attempts : 5;
    scenario.first_attempt = MAX(scenario.first_attempt, 1);
    return scenario;
}

static void play(struct world *world)
{
    micros tick_at = 0;
    while (world->now < world->run.duration) {
        if (world->now == tick_at) {
            tick(world);
            tick_at += TICK;
        }
        while (world->event_count > 0 && world->events[1].at <= world->now)
            happen(world, take_event(world));
        while (send_one(world))
            continue;
        micros wake_at = window_wake_at(&world->window, world->now);
        CHECK(wake_at > world->now);
        world->now = MIN(MIN(tick_at, wake_at), world->event_count ? world->events[1].at : NEVER);
    }
}

struct run simulate(const struct scenario *scenario, uint64_t seed)
{
    struct world *world = NEW(struct world);
    world->scenario = with_defaults(*scenario);
    world->endless = scenario->published[0].count == 0;
    world->seed = seed;
    world->run.duration = world->scenario.duration;
    world->run.ticks = memory_zeroed((size_t)(world->run.duration / TICK), sizeof(struct tally));
    window_init(&world->window, world->scenario.cap);
    for (int i = 0; i < (int)COUNT_OF(scenario->published) && scenario->published[i].count; i++)
        schedule(world, scenario->published[i].from, PUBLISHED, i);

    play(world);
    struct run run = world->run;
    run.p99 = latency_p99(world);
    free(world);
    return run;
}

void run_free(struct run *run)
{
    free(run->ticks);
}

struct tally run_tally(const struct run *run, micros from, micros to)
{
    struct tally sum = {0};
    for (micros at = from; at < MIN(to, run->duration); at += TICK) {
        const struct tally *one = &run->ticks[at / TICK];
        sum.acks += one->acks;
        sum.failures += one->failures;
        sum.posts += one->posts;
        sum.latency += one->latency;
        sum.window += one->window;
    }
    return sum;
}
