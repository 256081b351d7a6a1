#include "telemetry/log.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/check.h"
#include "base/text.h"

#define MOST_UNWRITTEN MIB

static const char *const severities[] = {"DEBUG", "INFO", "WARNING", "ERROR"};

static _Atomic enum log_level threshold = LOG_LEVEL_INFO;
static pthread_once_t writer_started = PTHREAD_ONCE_INIT;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct buffer lines;
    bool writing;
    int64_t dropped;
} backlog = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void write_all(const struct buffer *lines)
{
    for (size_t done = 0; done < lines->size;) {
        ssize_t written = write(STDERR_FILENO, lines->data + done, lines->size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return;
    }
}

static void *run_writer(UNUSED void *arg)
{
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    for (;;) {
        pthread_mutex_lock(&backlog.lock);
        backlog.writing = false;
        pthread_cond_broadcast(&backlog.changed);
        while (backlog.lines.size == 0)
            pthread_cond_wait(&backlog.changed, &backlog.lock);
        struct buffer lines = backlog.lines;
        backlog.lines = (struct buffer){0};
        backlog.writing = true;
        pthread_mutex_unlock(&backlog.lock);

        write_all(&lines);
        buffer_clear(&lines);
    }
    return NULL;
}

static void start_writer(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run_writer, NULL) == 0);
    pthread_detach(thread);
}

static void add_line(struct buffer *out, enum log_level level, const char *message,
                     const struct log_field *fields)
{
    buffer_add_text(out, "{\"time\":\"");
    text_add_time(out, clock_wall());
    buffer_printf(out, "\",\"severity\":\"%s\",\"message\":", severities[level]);
    text_add_json(out, message, strlen(message));
    for (const struct log_field *field = fields; field->name; field++) {
        buffer_printf(out, ",\"%s\":", field->name);
        if (field->text)
            text_add_json(out, field->text, strlen(field->text));
        else
            buffer_printf(out, "%" PRId64, field->number);
    }
    buffer_add_text(out, "}\n");
}

void log_write(enum log_level level, const char *message, const struct log_field *fields)
{
    if (level < threshold)
        return;
    pthread_once(&writer_started, start_writer);

    pthread_mutex_lock(&backlog.lock);
    if (backlog.lines.size >= MOST_UNWRITTEN) {
        backlog.dropped++;
    } else {
        if (backlog.dropped > 0)
            add_line(&backlog.lines, LOG_LEVEL_WARNING, "log lines were dropped",
                     (struct log_field[]){LOG_NUMBER("count", backlog.dropped), {0}});
        backlog.dropped = 0;
        add_line(&backlog.lines, level, message, fields);
        pthread_cond_broadcast(&backlog.changed);
    }
    pthread_mutex_unlock(&backlog.lock);
}

void log_set_level(enum log_level level)
{
    threshold = level;
}

void log_flush(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;

    pthread_mutex_lock(&backlog.lock);
    while ((backlog.writing || backlog.lines.size > 0) &&
           pthread_cond_timedwait(&backlog.changed, &backlog.lock, &deadline) == 0)
        ;
    pthread_mutex_unlock(&backlog.lock);
}
