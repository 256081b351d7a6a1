#include "queue/publisher.h"

#include <utlist.h>

#include "base/memory.h"
#include "base/timer.h"
#include "queue/batching.h"
#include "queue/catalog.h"

/* What publications may add up to and still share a write. One alone may be larger. */
#define GROUP_MESSAGES 1000
#define GROUP_BYTES MIB

struct line {
    struct publisher *publisher;
    char *target;
    bool moves;
    struct publication *waiting;
    struct line *next_new;
    UT_hash_handle hh;
};

struct publisher {
    struct queue *queue;
    struct line *lines[2]; /* by `moves`: dead letters do not share clients' limits */
    struct line *new_lines;
    struct timer *end_of_turn;
};

/* A group that would pass the topic's limit is refused whole, so it is kept well below that. */
static size_t group_bytes(const struct line *line)
{
    const struct resource *target =
        catalog_find(line->publisher->queue->catalog, line->target, NULL);
    const Topic *topic = target ? target->record->topic : NULL;
    int64_t limit = topic && topic->delivery ? topic->delivery->max_backlog_bytes : 0;
    return limit > 0 ? MIN(GROUP_BYTES, (size_t)limit / 8) : GROUP_BYTES;
}

static struct publication *take_group(struct line *line)
{
    size_t most_bytes = group_bytes(line), messages = 0, bytes = 0;
    struct publication *group = NULL, *next;
    while ((next = line->waiting)) {
        messages += next->count;
        for (size_t i = 0; i < next->count; i++)
            bytes += batching_size(next->messages[i]);
        if (group && (messages > GROUP_MESSAGES || bytes > most_bytes))
            break;
        DL_DELETE(line->waiting, next);
        DL_APPEND(group, next);
    }
    return group;
}

static void advance(void *arg)
{
    struct line *line = arg;
    if (line->waiting) {
        publication_store(line->publisher->queue, take_group(line), advance, line);
        return;
    }
    HASH_DEL(line->publisher->lines[line->moves], line);
    free(line->target);
    free(line);
}

void publisher_flush(struct publisher *publisher)
{
    while (publisher->new_lines) {
        struct line *line = publisher->new_lines;
        publisher->new_lines = line->next_new;
        advance(line);
    }
}

static void on_end_of_turn(void *arg)
{
    publisher_flush(arg);
}

void publisher_submit(struct publisher *publisher, struct publication *publication)
{
    bool moves = publication->origins != NULL;
    struct line *line;
    HASH_FIND_STR(publisher->lines[moves], publication->target, line);
    if (!line) {
        line = NEW(struct line);
        *line = (struct line){publisher, memory_text(publication->target), moves,
                              .next_new = publisher->new_lines};
        HASH_ADD_KEYPTR(hh, publisher->lines[moves], line->target, strlen(line->target), line);
        publisher->new_lines = line;
        timer_soon(publisher->end_of_turn);
    }
    DL_APPEND(line->waiting, publication);
}

struct publisher *publisher_new(struct queue *queue)
{
    struct publisher *publisher = NEW(struct publisher);
    publisher->queue = queue;
    publisher->end_of_turn = timer_new(queue->base, on_end_of_turn, publisher);
    return publisher;
}

void publisher_free(struct publisher *publisher)
{
    timer_free(publisher->end_of_turn);
    free(publisher);
}
