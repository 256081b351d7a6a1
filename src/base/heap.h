/* heap.h - when freed memory goes back to the system.
 *
 * Memory that goes back at once must be faulted in again for the next large message, which costs
 * more than sending it. Left alone, glibc would keep it for good. So it is kept for a moment. */
#pragma once

struct event_base;
struct heap_trimmer;

/* Every few seconds, returns what is free at the end of the heap of the thread that runs `base`. */
struct heap_trimmer *heap_trimmer_new(struct event_base *base);

void heap_trimmer_free(struct heap_trimmer *trimmer);
