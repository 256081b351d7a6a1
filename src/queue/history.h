/* history.h - what a push subscription's owner writes down for :status and :attempts. */
#pragma once

#include "base/buffer.h"
#include "queue/queue.h"
#include "queue/stored.pb-c.h"

/* Attempts that have yet to be written, packed. A zeroed struct is empty. */
struct history {
    struct buffer entries;
    size_t count;
};

void history_add(struct history *history, const Attempt *attempt, bool failed);
void history_clear(struct history *history);

/* Takes *history and clears it, and copies `report`. */
void history_write(struct queue *queue, uint64_t subscription, struct history *history,
                   const Report *report, queue_done_fn *done, void *arg);
