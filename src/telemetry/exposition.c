#include "telemetry/exposition.h"

#include <string.h>

#include "base/text.h"

/* Adds `name="value",`. A byte that is not UTF-8 would spoil the whole scrape. */
static void add_label(struct buffer *out, const char *name, const char *value)
{
    buffer_add_text(out, name);
    buffer_add_text(out, "=\"");
    while (*value) {
        size_t plain = utf8_valid_prefix(value, strcspn(value, "\"\\\n"));
        buffer_add(out, value, plain);
        value += plain;
        if (*value) {
            char odd = *value++;
            buffer_add_text(out, odd == '"'    ? "\\\""
                                 : odd == '\\' ? "\\\\"
                                 : odd == '\n' ? "\\n"
                                               : "?");
        }
    }
    buffer_add_text(out, "\",");
}

/* `number` must not be negative. */
static void add_number(struct buffer *out, int64_t number, bool is_time)
{
    text_add_decimal(out, (uint64_t)(is_time ? number / SECOND : number));
    if (is_time && number % SECOND > 0) {
        buffer_add_text(out, ".");
        for (micros rest = number % SECOND * 10; rest > 0; rest = rest % SECOND * 10)
            text_add_decimal(out, (uint64_t)(rest / SECOND));
    }
}

static bool is_time(enum metric metric)
{
    return strstr(metric_rows[metric].name, "_seconds") != NULL;
}

static struct buffer *begin_sample(struct exposition *exposition, enum metric metric,
                                   const char *suffix, struct metric_labels labels)
{
    const struct metric_row *row = &metric_rows[metric];
    struct buffer *out = &exposition->samples[metric];
    buffer_add_text(out, row->name);
    buffer_add_text(out, suffix);
    buffer_add_text(out, "{");
    buffer_add(out, exposition->subject.data, exposition->subject.size);
    if (row->labels[0])
        add_label(out, row->labels[0], labels.first);
    if (labels.number)
        buffer_printf(out, "%s=\"%d\",", row->labels[1], labels.number);
    else if (row->labels[1])
        add_label(out, row->labels[1], labels.second);
    return out;
}

static void end_sample(struct buffer *out, int64_t value, bool is_time)
{
    bool has_labels = out->data[--out->size] == ',';
    buffer_add_text(out, has_labels ? "} " : " ");
    add_number(out, MAX(value, 0), is_time);
    buffer_add_text(out, "\n");
}

void exposition_set_subject(struct exposition *exposition, const char *project, const char *kind,
                            const char *id)
{
    exposition->subject.size = 0;
    if (kind) {
        add_label(&exposition->subject, "project", project);
        add_label(&exposition->subject, kind, id);
    }
}

void exposition_add(struct exposition *exposition, enum metric metric, struct metric_labels labels,
                    int64_t value)
{
    end_sample(begin_sample(exposition, metric, "", labels), value, is_time(metric));
}

void exposition_add_value(struct exposition *exposition, enum metric metric,
                          struct metric_labels labels, const struct metric_value *value)
{
    const struct metric_type *type = metric_rows[metric].type;
    if (type->bound_count == 0) {
        exposition_add(exposition, metric, labels, value->total);
        return;
    }
    int64_t count = 0;
    for (size_t i = 0; i <= type->bound_count; i++) {
        struct buffer *out = begin_sample(exposition, metric, "_bucket", labels);
        buffer_add_text(out, "le=\"");
        if (i < type->bound_count)
            add_number(out, type->bounds[i], is_time(metric));
        else
            buffer_add_text(out, "+Inf");
        buffer_add_text(out, "\",");
        count += value->buckets[i];
        end_sample(out, count, false);
    }
    end_sample(begin_sample(exposition, metric, "_sum", labels), value->total, is_time(metric));
    end_sample(begin_sample(exposition, metric, "_count", labels), count, false);
}

void exposition_finish(struct exposition *exposition, struct buffer *out)
{
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        const struct metric_row *row = &metric_rows[i];
        buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", row->name, row->help, row->name,
                      row->type->name);
        buffer_add(out, exposition->samples[i].data, exposition->samples[i].size);
        buffer_clear(&exposition->samples[i]);
    }
    buffer_clear(&exposition->subject);
}
