/* Whatever happens to a line, advance() then does what has become possible. */
#include "push/transport/line.h"

#include <utlist.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/timer.h"
#include "push/transport/failure.h"
#include "push/transport/multiplex.h"
#include "push/transport/serial.h"

/* The spread keeps connections that were opened together from being renewed together. */
#define LIFETIME (40 * SECOND)
#define LIFETIME_SPREAD (8 * SECOND)

/* After these, other connections get their turn. */
#define READS_PER_TURN 256

struct line {
    struct link link;
    struct cargo cargo;
    struct carrier *carrier; /* while the link is up */
    void *owner;
    struct timer *timer;
    micros ticks_at;
    micros due; /* no later than the next tick, or than any deadline */
    micros retires_at, idle_for;
};

static bool is_greeting(const struct line *line)
{
    return line->carrier && line->carrier->state == CARRIER_GREETING;
}

static void fail_waiting(struct line *line, struct outcome failure)
{
    while (line->cargo.waiting)
        cargo_fail(&line->cargo, line->cargo.waiting, failure);
}

static void return_waiting(struct line *line, bool is_refusal)
{
    while (line->cargo.waiting)
        cargo_return(&line->cargo, line->cargo.waiting, is_refusal);
}

/* POSTs that the endpoint may have are given up, for `reason`. */
static void hang_up(struct line *line, enum outcome_kind reason)
{
    bool is_refusal = !line->carrier->has_served;
    for (struct post *post; (post = line->cargo.begun);) {
        if (post->stage == POST_BEGUN)
            cargo_return(&line->cargo, post, is_refusal);
        else
            cargo_abandon(&line->cargo, post, reason);
    }
    return_waiting(line, is_refusal);
    line->carrier->methods->free(line->carrier);
    line->carrier = NULL;
    link_hang_up(&line->link);
}

/* Without TLS, the lack of a greeting is the only sign that the endpoint lacks HTTP/2. */
static void fail_greeting(struct line *line, enum outcome_kind reason)
{
    fail_waiting(line, outcome_failure(line->link.tls ? reason : OUTCOME_NO_HTTP2, NULL));
}

static void on_closed(struct line *line, bool is_orderly)
{
    if (is_greeting(line))
        fail_greeting(line, OUTCOME_RESET);
    bool may_bounce = is_orderly && line->carrier->has_served;
    struct post *post, *next;
    DL_FOREACH_SAFE(line->cargo.begun, post, next) {
        if (post->stage == POST_BEGUN)
            continue;
        if (may_bounce && post->reply.size == 0 && link_closed_before(&line->link, post->offset))
            cargo_return(&line->cargo, post, false);
        else
            cargo_conclude(&line->cargo, post, OUTCOME_RESET, NULL);
    }
    hang_up(line, OUTCOME_RESET);
}

static void receive(struct line *line)
{
    struct carrier *carrier = line->carrier;
    char data[LINK_RECORD_SIZE];
    size_t size;
    int reads = 0;
    do {
        enum link_input input = link_read(&line->link, data, &size);
        if (input == LINK_DATA)
            carrier->methods->read(carrier, data, size);
        else if (input != LINK_NOTHING)
            on_closed(line, input == LINK_CLOSED);
    } while (line->link.holds_input && carrier->state != CARRIER_BROKEN &&
             ++reads < READS_PER_TURN);
}

static void begin_waiting(struct line *line, micros now)
{
    struct carrier *carrier = line->carrier;
    struct cargo *cargo = &line->cargo;
    destination_expect(cargo->destination, carrier->limit);
    for (struct post *post; (post = cargo->waiting);) {
        if (post_is_late(post, now))
            cargo_drop_late(cargo, post);
        else if (cargo->begun_count < carrier->limit)
            carrier->methods->begin(carrier, cargo_begin(cargo));
        else
            cargo_return(cargo, post, false);
    }
}

static void carry(struct line *line, micros now)
{
    struct carrier *carrier = line->carrier;
    bool was_greeting = is_greeting(line);
    if (carrier->state == CARRIER_OPEN && now >= line->retires_at)
        carrier->state = CARRIER_DRAINING;
    if (carrier->state == CARRIER_OPEN && line->cargo.waiting)
        begin_waiting(line, now);
    if (carrier->state != CARRIER_BROKEN)
        carrier->methods->write(carrier);

    if (carrier->state == CARRIER_BROKEN && was_greeting)
        fail_greeting(line, OUTCOME_MALFORMED);
    if (carrier->state == CARRIER_DRAINING)
        return_waiting(line, !carrier->has_served);
    if (carrier->state == CARRIER_BROKEN ||
        (carrier->state == CARRIER_DRAINING && !line->cargo.begun))
        hang_up(line, OUTCOME_MALFORMED);
}

/* May free the line. */
static void advance(struct line *line)
{
    micros now = clock_now();
    if (line->carrier)
        carry(line, now);
    else if (line->link.state == LINK_DOWN && line->cargo.waiting)
        link_connect(&line->link, line->cargo.waiting->deadline);
    timer_set_sooner(line->timer, line->link.holds_input ? 0 : line->due - now);

    struct post *returned = line->cargo.returned;
    line->cargo.returned = NULL;
    line->cargo.destination->on_change(line->owner, returned);
}

static void on_ready(struct link *link, bool is_readable)
{
    struct line *line = CONTAINER_OF(link, struct line, link);
    if (is_readable)
        receive(line);
    advance(line);
}

static void on_connected(struct link *link, const struct outcome *failure)
{
    struct line *line = CONTAINER_OF(link, struct line, link);
    if (failure) {
        fail_waiting(line, *failure);
    } else {
        line->carrier = (link->is_http2 ? multiplex_new : serial_new)(link, &line->cargo);
        line->retires_at = clock_now() + LIFETIME + (micros)(random_id() % LIFETIME_SPREAD);
    }
    advance(line);
}

static micros first_deadline(const struct post *posts)
{
    micros first = NEVER;
    for (const struct post *post = posts; post; post = post->next)
        first = MIN(first, post->deadline);
    return first;
}

static void expire(struct line *line, micros now)
{
    struct post *post, *next;
    DL_FOREACH_SAFE(line->cargo.begun, post, next) {
        if (now < post->deadline)
            continue;
        line->carrier->methods->cancel(line->carrier, post);
        if (post->stage == POST_BEGUN)
            cargo_drop_late(&line->cargo, post);
        else
            cargo_abandon(&line->cargo, post, OUTCOME_TIMED_OUT);
    }
    DL_FOREACH_SAFE(line->cargo.waiting, post, next)
        if (now >= post->deadline)
            cargo_drop_late(&line->cargo, post);
}

static void tick(struct line *line, micros now)
{
    line->ticks_at = now + SECOND;
    if (line_is_empty(line))
        line->idle_for += SECOND;
    if (line->carrier && line->carrier->methods->tick)
        line->carrier->methods->tick(line->carrier, now);
}

static void keep_time(struct line *line, micros now)
{
    if (now >= line->ticks_at)
        tick(line, now);
    expire(line, now);
    line->due = MIN(first_deadline(line->cargo.begun), first_deadline(line->cargo.waiting));
    line->due = MIN(line->due, line->ticks_at);
}

/* POSTs that wait for a connection share its fate, so their first deadline is its own. */
static bool is_too_slow_to_open(const struct line *line, micros now)
{
    bool is_opening = line->carrier ? is_greeting(line) : line->link.state != LINK_DOWN;
    return is_opening && now >= first_deadline(line->cargo.waiting);
}

static void on_timer(void *arg)
{
    struct line *line = arg;
    micros now = clock_now();
    if (is_too_slow_to_open(line, now)) {
        if (!line->carrier) {
            link_time_out(&line->link);
            return;
        }
        fail_waiting(line, failure_too_slow());
        hang_up(line, OUTCOME_TIMED_OUT);
    }
    if (line->link.holds_input)
        receive(line);
    if (now >= line->due)
        keep_time(line, now);
    advance(line);
}

struct line *line_new(struct destination *destination, void *owner)
{
    static const struct link_callbacks callbacks = {on_connected, on_ready};
    struct line *line = NEW(struct line);
    link_init(&line->link, destination, &callbacks);
    line->cargo.destination = destination;
    line->owner = owner;
    line->timer = timer_new(destination->base, on_timer, line);
    line->due = line->ticks_at = clock_now() + SECOND;
    timer_set(line->timer, SECOND);
    return line;
}

void line_free(struct line *line)
{
    if (line->carrier)
        line->carrier->methods->free(line->carrier);
    link_destroy(&line->link);
    timer_free(line->timer);
    free(line);
}

bool line_is_down(const struct line *line)
{
    return line->link.state == LINK_DOWN && line_is_empty(line);
}

bool line_is_empty(const struct line *line)
{
    return line->cargo.count == 0;
}

bool line_has_room(const struct line *line)
{
    const struct carrier *carrier = line->carrier;
    if (!carrier)
        return cargo_has_room(&line->cargo, line->cargo.destination->posts_per_line);
    return carrier->state <= CARRIER_OPEN && cargo_has_room(&line->cargo, carrier->limit);
}

micros line_idle_for(const struct line *line)
{
    return line->idle_for;
}

/* It begins once the loop has polled, which finds a connection that has closed, and lets the POSTs
 * of one turn share a write. */
void line_post(struct line *line, struct post *post)
{
    if (!line->cargo.waiting || post->deadline < line->due)
        timer_set(line->timer, 0);
    cargo_add(&line->cargo, post);
    line->due = MIN(line->due, post->deadline);
    line->idle_for = 0;
}
