#include "telemetry/log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "telemetry/writer.h"

#define MOST_UNWRITTEN MIB

static const char *const severities[] = {"DEBUG", "INFO", "WARNING", "ERROR"};

static _Atomic enum log_level threshold = LOG_LEVEL_INFO;
static pthread_once_t writer_started = PTHREAD_ONCE_INIT;
static struct writer *writer;

static void start_writer(void)
{
    writer = writer_start(STDERR_FILENO, MOST_UNWRITTEN);
}

static int64_t add_line(enum log_level level, const char *message, const struct log_field *fields)
{
    struct buffer line = {0};
    buffer_add_text(&line, "{\"time\":\"");
    text_add_time(&line, clock_wall());
    buffer_printf(&line, "\",\"severity\":\"%s\",\"message\":", severities[level]);
    text_add_json(&line, message, strlen(message));
    for (const struct log_field *field = fields; field->name; field++) {
        buffer_printf(&line, ",\"%s\":", field->name);
        if (field->text)
            text_add_json(&line, field->text, strlen(field->text));
        else
            buffer_printf(&line, "%" PRId64, field->number);
    }
    buffer_add_text(&line, "}\n");
    return writer_add(writer, &line);
}

void log_write(enum log_level level, const char *message, const struct log_field *fields)
{
    if (level < threshold)
        return;
    pthread_once(&writer_started, start_writer);
    int64_t dropped = add_line(level, message, fields);
    if (dropped > 0)
        add_line(LOG_LEVEL_WARNING, "log lines were dropped",
                 (struct log_field[]){LOG_NUMBER("count", dropped), {0}});
}

void log_set_level(enum log_level level)
{
    threshold = level;
}

void log_flush(void)
{
    pthread_once(&writer_started, start_writer);
    writer_flush(writer);
}
