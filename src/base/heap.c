#include "base/heap.h"

#include <malloc.h>

#include "base/memory.h"
#include "base/timer.h"

#define TRIM_INTERVAL (2 * SECOND)
#define UNMAP_BLOCKS_FROM (4 * MIB)
#define MOST_KEPT (32 * MIB)

/* glibc trims a heap when a block of this size is freed in it. */
#define TRIMMING_BLOCK (64 * KIB)

struct heap_trimmer {
    struct timer *timer;
};

/* malloc_trim() would lock every thread's heap, and yet shorten only the main thread's. */
static void trim(void *arg)
{
    struct heap_trimmer *trimmer = arg;
    void *volatile block = memory_resize(NULL, TRIMMING_BLOCK);
    (void)mallopt(M_TRIM_THRESHOLD, MIB);
    free(block);
    (void)mallopt(M_TRIM_THRESHOLD, MOST_KEPT);
    timer_set(trimmer->timer, TRIM_INTERVAL);
}

struct heap_trimmer *heap_trimmer_new(struct event_base *base)
{
    (void)mallopt(M_MMAP_THRESHOLD, UNMAP_BLOCKS_FROM);
    struct heap_trimmer *trimmer = NEW(struct heap_trimmer);
    trimmer->timer = timer_new(base, trim, trimmer);
    trim(trimmer);
    return trimmer;
}

void heap_trimmer_free(struct heap_trimmer *trimmer)
{
    timer_free(trimmer->timer);
    free(trimmer);
}
