#include "telemetry/meter.h"

#include <stdatomic.h>

#include "base/memory.h"

struct series {
    struct series *next;
    enum metric metric;
    struct metric_labels labels;
    _Atomic int64_t total, buckets[];
};

static size_t bucket_count(enum metric metric)
{
    size_t bounds = metric_rows[metric].type->bound_count;
    return bounds > 0 ? bounds + 1 : 0;
}

static void add(_Atomic int64_t *cell, int64_t amount)
{
    /* Unsigned, since a sum of ages can overflow in the end. */
    uint64_t sum = (uint64_t)atomic_load_explicit(cell, memory_order_relaxed) + (uint64_t)amount;
    atomic_store_explicit(cell, (int64_t)(sum & INT64_MAX), memory_order_relaxed);
}

static struct series *series_of(struct meter *meter, enum metric metric,
                                struct metric_labels labels)
{
    for (struct series *each = meter->series; each; each = each->next)
        if (each->metric == metric && each->labels.first == labels.first &&
            each->labels.second == labels.second && each->labels.number == labels.number)
            return each;

    struct series *series =
        memory_zeroed(1, sizeof *series + bucket_count(metric) * sizeof *series->buckets);
    series->next = meter->series;
    series->metric = metric;
    series->labels = labels;
    meter->series = series;
    return series;
}

void meter_count(struct meter *meter, enum metric counter, struct metric_labels labels,
                 int64_t amount)
{
    add(&series_of(meter, counter, labels)->total, amount);
}

void meter_observe(struct meter *meter, enum metric histogram, int64_t value)
{
    const struct metric_type *type = metric_rows[histogram].type;
    size_t bucket = 0;
    while (bucket < type->bound_count && value > type->bounds[bucket])
        bucket++;
    struct series *series = series_of(meter, histogram, NO_LABELS);
    add(&series->buckets[bucket], 1);
    add(&series->total, MAX(value, 0));
}

void meter_merge(struct meter *sum, const struct meter *part)
{
    for (const struct series *from = part->series; from; from = from->next) {
        struct series *to = series_of(sum, from->metric, from->labels);
        add(&to->total, from->total);
        for (size_t i = 0; i < bucket_count(from->metric); i++)
            add(&to->buckets[i], from->buckets[i]);
    }
}

void meter_expose(const struct meter *meter, struct exposition *exposition)
{
    for (const struct series *each = meter->series; each; each = each->next) {
        struct metric_value value = {.total = each->total};
        for (size_t i = 0; i < bucket_count(each->metric); i++)
            value.buckets[i] = each->buckets[i];
        exposition_add_value(exposition, each->metric, each->labels, &value);
    }
}

void meter_clear(struct meter *meter)
{
    for (struct series *each = meter->series, *next; each; each = next) {
        next = each->next;
        free(each);
    }
    meter->series = NULL;
}
