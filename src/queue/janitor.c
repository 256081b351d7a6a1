#include "queue/janitor.h"

#include <utlist.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/timer.h"
#include "queue/catalog.h"
#include "queue/chores.h"
#include "queue/fleet.h"
#include "queue/jobs.h"
#include "queue/orphans.h"

#define MOST_AT_ONCE 8
#define SWEEP_INTERVAL SECOND

/* Resources a second, for the whole fleet: more workers must not make idleness cost Redis more. */
#define SWEEP_RATE 32

struct appointment {
    struct janitor *janitor;
    uint64_t id;
    struct timer *timer;
    enum {
        PLANNED,
        IN_LINE,
        RUNNING
    } state;
    micros next_due; /* if planned again while running */
    struct appointment *prev, *next;
    UT_hash_handle hh;
};

struct janitor {
    struct queue *queue;
    struct appointment *appointments, *line;
    int running;
    bool stopped;

    struct timer *next_sweep;
    struct buffer unswept; /* IDs */
};

static void run_line(struct janitor *janitor);

static void appointment_free(struct appointment *appointment)
{
    HASH_DEL(appointment->janitor->appointments, appointment);
    timer_free(appointment->timer);
    free(appointment);
}

static void on_done(void *arg)
{
    struct appointment *appointment = arg;
    struct janitor *janitor = appointment->janitor;
    janitor->running--;
    appointment->state = PLANNED;
    if (appointment->next_due == NEVER)
        appointment_free(appointment);
    else
        timer_set(appointment->timer, appointment->next_due - clock_now());
    run_line(janitor);
}

static void run_line(struct janitor *janitor)
{
    while (janitor->line && janitor->running < MOST_AT_ONCE && !janitor->stopped) {
        struct appointment *appointment = janitor->line;
        DL_DELETE(janitor->line, appointment);
        appointment->state = RUNNING;
        appointment->next_due = NEVER;
        if (chores_start(janitor->queue, appointment->id, on_done, appointment))
            janitor->running++;
        else
            appointment_free(appointment);
    }
}

static void on_due(void *arg)
{
    struct appointment *appointment = arg;
    appointment->state = IN_LINE;
    DL_APPEND(appointment->janitor->line, appointment);
    run_line(appointment->janitor);
}

void janitor_plan(struct janitor *janitor, uint64_t id, micros delay)
{
    if (delay == NEVER)
        return;
    struct appointment *appointment;
    HASH_FIND(hh, janitor->appointments, &id, sizeof id, appointment);
    if (!appointment) {
        appointment = NEW(struct appointment);
        appointment->janitor = janitor;
        appointment->id = id;
        appointment->timer = timer_new(janitor->queue->base, on_due, appointment);
        HASH_ADD(hh, janitor->appointments, id, sizeof id, appointment);
    }
    if (appointment->state == PLANNED)
        timer_set_sooner(appointment->timer, delay);
    else if (appointment->state == RUNNING)
        appointment->next_due = MIN(appointment->next_due, clock_now() + delay);
}

static void sweep(void *arg)
{
    struct janitor *janitor = arg;
    struct queue *queue = janitor->queue;
    struct buffer *unswept = &janitor->unswept;
    timer_set(janitor->next_sweep, SWEEP_INTERVAL);
    if (queue->trouble.status != STATUS_OK)
        return;

    jobs_resume(queue);
    orphans_sweep(queue->orphans);
    if (unswept->size == 0)
        for (const struct resource *each = catalog_first(queue->catalog); each;
             each = catalog_next(each))
            if (!each->record->job && fleet_is_mine(queue->fleet, each->record->id))
                buffer_add(unswept, &each->record->id, sizeof(uint64_t));

    int step = howmany(SWEEP_RATE, MAX(fleet_workers(queue->fleet), 1));
    for (int i = 0; i < step && unswept->size > 0; i++) {
        unswept->size -= sizeof(uint64_t);
        janitor_plan(janitor, *(uint64_t *)(unswept->data + unswept->size), 0);
    }
}

struct janitor *janitor_new(struct queue *queue)
{
    struct janitor *janitor = NEW(struct janitor);
    janitor->queue = queue;
    janitor->next_sweep = timer_new(queue->base, sweep, janitor);
    timer_set(janitor->next_sweep, SWEEP_INTERVAL);
    return janitor;
}

void janitor_stop(struct janitor *janitor)
{
    janitor->stopped = true;
    timer_set(janitor->next_sweep, NEVER);
}

bool janitor_is_idle(const struct janitor *janitor)
{
    return janitor->running == 0;
}

void janitor_free(struct janitor *janitor)
{
    struct appointment *appointment, *next;
    HASH_ITER(hh, janitor->appointments, appointment, next)
        appointment_free(appointment);
    timer_free(janitor->next_sweep);
    buffer_clear(&janitor->unswept);
    free(janitor);
}
