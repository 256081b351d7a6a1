#include "queue/queue.h"

#include <string.h>

#include "base/memory.h"
#include "queue/catalog.h"
#include "queue/edit.h"
#include "queue/fleet.h"
#include "queue/janitor.h"
#include "queue/jobs.h"
#include "queue/keys.h"
#include "queue/orphans.h"
#include "queue/publisher.h"
#include "queue/scripts.h"
#include "redis/target.h"

void queue_set_state(struct queue *queue, const struct error *err, bool wiped)
{
    queue->trouble = err ? *err : (struct error){STATUS_OK, ""};
    queue->observer.changed_state(queue->observer.arg, err, wiped);
}

void queue_stir(struct queue *queue, uint64_t subscription)
{
    queue->observer.stirred(queue->observer.arg, subscription);
}

void queue_stir_all(struct queue *queue)
{
    for (const struct resource *each = catalog_first(queue->catalog); each;
         each = catalog_next(each))
        if (each->record->subscription)
            queue_stir(queue, each->record->id);
}

static void on_up(void *arg)
{
    struct queue *queue = arg;
    catalog_reload(queue->catalog);
    fleet_beat(queue->fleet);
}

static void on_down(void *arg, const struct error *err)
{
    queue_set_state(arg, err, false);
}

static void on_hint(void *arg, const char *text, size_t size)
{
    struct queue *queue = arg;
    switch (size > 0 ? text[0] : 0) {
    case 'c':
        catalog_refresh(queue->catalog, NULL, NULL);
        break;
    case 'f':
        fleet_beat(queue->fleet);
        break;
    case 'w':
        for (size_t at = 1; at + ID_LENGTH <= size; at += ID_LENGTH)
            queue_stir(queue, id_parse(text + at));
        break;
    default:
        break;
    }
}

struct queue *queue_new(struct event_base *base, const struct redis_target *target,
                        struct seat seat, const struct queue_observer *observer)
{
    struct queue *queue = NEW(struct queue);
    queue->base = base;
    queue->observer = *observer;
    queue->hint_channel = memory_printf("penstock:hints:%d", redis_target_database(target));
    error_set(&queue->trouble, STATUS_UNAVAILABLE, "not connected to Redis yet");
    queue->catalog = catalog_new(queue);
    queue->editor = editor_new(queue);
    queue->fleet = fleet_new(queue, seat);
    queue->janitor = janitor_new(queue);
    queue->jobs = jobs_new();
    queue->orphans = orphans_new(queue);
    queue->publisher = publisher_new(queue);
    queue->redis = redis_new(base, target, all_scripts, queue->hint_channel,
                             &(struct redis_observer){on_up, on_down, on_hint, queue});
    return queue;
}

void queue_close(struct queue *queue)
{
    publisher_flush(queue->publisher);
    redis_free(queue->redis);
    queue->redis = NULL;
}

void queue_free(struct queue *queue)
{
    publisher_free(queue->publisher);
    orphans_free(queue->orphans);
    jobs_free(queue->jobs);
    janitor_free(queue->janitor);
    fleet_free(queue->fleet);
    editor_free(queue->editor);
    catalog_free(queue->catalog);
    free(queue->hint_channel);
    free(queue);
}
