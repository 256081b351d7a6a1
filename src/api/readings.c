#include "api/readings.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "api/diagnosis.h"
#include "model/times.h"
#include "queue/metering.h"
#include "redis/client.h"
#include "redis/embedded.h"

static void add_process(struct exposition *out)
{
    struct timespec cpu;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    exposition_add(out, METRIC_CPU, NO_LABELS, cpu.tv_sec * SECOND + cpu.tv_nsec / 1000);

    /* The second number is of resident pages. */
    char line[128];
    FILE *sizes = fopen("/proc/self/statm", "re");
    if (!sizes)
        return;
    if (fgets(line, sizeof line, sizes))
        exposition_add(out, METRIC_MEMORY, NO_LABELS,
                       strtoll(strchrnul(line, ' '), NULL, 10) * getpagesize());
    (void)fclose(sizes);
}

static void add_redis(void *out, const struct redis_health *health)
{
    struct metric_labels server = LABELS(health->server);
    exposition_add(out, METRIC_REDIS_UP, server, health->is_up);
    exposition_add(out, METRIC_REDIS_RECONNECTIONS, server, health->reconnections);
    if (health->is_up)
        exposition_add(out, METRIC_REDIS_MEMORY, server, health->memory_used);
    if (health->is_up && health->memory_max > 0)
        exposition_add(out, METRIC_REDIS_MEMORY_LIMIT, server, health->memory_max);
}

void readings_of_gateway(const struct api *api, bool is_complete, struct exposition *out)
{
    exposition_set_subject(out, NULL, NULL, NULL);
    exposition_add(out, METRIC_BUILD, LABELS(PENSTOCK_VERSION), 1);
    exposition_add(out, METRIC_SCRAPE_COMPLETE, NO_LABELS, is_complete);
    meters_expose(api->queue->metering->meters, METERS_GATEWAY, out);
    add_process(out);
    redis_visit_servers(api->queue->redis, add_redis, out);
    if (api->embedded)
        exposition_add(out, METRIC_DISK_FULL, NO_LABELS,
                       !embedded_redis_has_room(api->embedded, &(struct error){0}));
}

static void set_subject(struct exposition *out, const Record *record, struct arena *arena)
{
    exposition_set_subject(out, name_project(record->name, arena),
                           record->topic ? "topic" : "subscription", name_id(record->name));
}

void readings_of_meters(const struct api *api, const struct resource *resource,
                        struct exposition *out)
{
    struct arena arena = {0};
    set_subject(out, resource->record, &arena);
    meters_expose(api->queue->metering->meters, resource->record->id, out);
    arena_clear(&arena);
}

static bool is_healthy(const SubscriptionStatus *status)
{
    Limit limit = status->limited_by;
    bool is_at_fault = limit == LIMIT__ENDPOINT_DOWN || limit == LIMIT__CREDENTIALS;
    return status->backlog == 0 || !(is_at_fault || status->advice[0]);
}

static void add_state(const SubscriptionStatus *status, struct exposition *out)
{
    const char *topic = strchr(status->topic, '/') ? name_id(status->topic) : status->topic;
    exposition_add(out, METRIC_INFO, LABELS(topic, status->push ? "push" : "pull"), 1);
    exposition_add(out, METRIC_HEALTHY, NO_LABELS, is_healthy(status));
    exposition_add(out, METRIC_OLDEST_AGE, NO_LABELS, duration_micros(status->oldest_age));
    exposition_add(out, METRIC_IN_FLIGHT, NO_LABELS, status->in_flight);
    if (status->push && status->window > 0)
        exposition_add(out, METRIC_WINDOW, NO_LABELS, status->window);
    if (status->limited_by != LIMIT__NOTHING_TO_SEND) {
        const ProtobufCEnumValue *limit =
            protobuf_c_enum_descriptor_get_value(&limit__descriptor, (int)status->limited_by);
        exposition_add(out, METRIC_LIMITED, LABELS(limit->name), 1);
    }
}

void readings_of_backlog(const struct api *api, const struct resource *subscription,
                         const struct backlog *backlog, struct exposition *out)
{
    struct arena arena = {0};
    set_subject(out, subscription->record, &arena);
    add_state(diagnose(api->queue->catalog, subscription, backlog, &arena), out);
    arena_clear(&arena);

    exposition_add(out, METRIC_RETENTION, NO_LABELS, resource_retention(subscription));
    exposition_add(out, METRIC_BACKLOG, NO_LABELS, backlog->messages);
    exposition_add(out, METRIC_BACKLOG_BYTES, NO_LABELS, backlog->bytes);
    exposition_add(out, METRIC_DEAD_LETTERS_WAITING, NO_LABELS, backlog->doomed);
    exposition_add(out, METRIC_ACKED, NO_LABELS, backlog->acked);
    exposition_add(out, METRIC_FAILED, NO_LABELS, backlog->failed);
    exposition_add(out, METRIC_DEAD_LETTERED, NO_LABELS, backlog->dead_lettered);
    exposition_add(out, METRIC_EXPIRED, NO_LABELS, backlog->expired);
    if (!resource_pushes(subscription))
        exposition_add(out, METRIC_LAPSED, NO_LABELS, backlog->lapsed);
}
