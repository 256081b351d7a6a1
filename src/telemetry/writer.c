#include "telemetry/writer.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

#include "base/check.h"
#include "base/memory.h"

struct writer {
    int fd;
    size_t most_unwritten;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct buffer lines;
    bool writing;
    int64_t lost;
};

/* Returns how many lines could not be written. */
static int64_t write_all(int fd, const struct buffer *lines)
{
    size_t done = 0;
    while (done < lines->size) {
        ssize_t written = write(fd, lines->data + done, lines->size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            break;
    }
    int64_t lost = 0;
    for (; done < lines->size; done++)
        lost += lines->data[done] == '\n';
    return lost;
}

static void *run(void *arg)
{
    struct writer *writer = arg;
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    for (int64_t lost = 0;;) {
        pthread_mutex_lock(&writer->lock);
        writer->lost += lost;
        writer->writing = false;
        pthread_cond_broadcast(&writer->changed);
        while (writer->lines.size == 0)
            pthread_cond_wait(&writer->changed, &writer->lock);
        struct buffer lines = writer->lines;
        writer->lines = (struct buffer){0};
        writer->writing = true;
        pthread_mutex_unlock(&writer->lock);

        lost = write_all(writer->fd, &lines);
        buffer_clear(&lines);
    }
    return NULL;
}

struct writer *writer_start(int fd, size_t most_unwritten)
{
    struct writer *writer = NEW(struct writer);
    writer->fd = fd;
    writer->most_unwritten = most_unwritten;
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->changed, NULL);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, writer) == 0);
    pthread_detach(thread);
    return writer;
}

int64_t writer_add(struct writer *writer, struct buffer *line)
{
    int64_t lost = 0;
    pthread_mutex_lock(&writer->lock);
    if (writer->lines.size >= writer->most_unwritten) {
        writer->lost++;
    } else {
        lost = writer->lost;
        writer->lost = 0;
        buffer_add(&writer->lines, line->data, line->size);
        pthread_cond_broadcast(&writer->changed);
    }
    pthread_mutex_unlock(&writer->lock);
    buffer_clear(line);
    return lost;
}

void writer_flush(struct writer *writer)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;

    pthread_mutex_lock(&writer->lock);
    while ((writer->writing || writer->lines.size > 0) &&
           pthread_cond_timedwait(&writer->changed, &writer->lock, &deadline) == 0)
        ;
    pthread_mutex_unlock(&writer->lock);
}
