/* move.h - taking messages from one queue to another: dead-lettering, and redrive back.
 *
 * The two queues are in different slots, so no one script can do it. The copies are stored first
 * and the originals settled after: a crash between the two repeats a message and never loses one.
 */
#pragma once

#include "queue/fetch.h"
#include "queue/resources.h"

/* `moved` counts the messages that have left their source. */
typedef void move_done_fn(void *arg, size_t moved, const struct error *err);

/* Both copy `messages`, of which there must be some. */

/* The messages are leased as dead letters. One that the dead-letter topic would not keep stays
 * where it is, to be tried again later. */
void move_to_dead_letter_topic(struct queue *queue, const struct resource *source,
                               const struct message *messages, size_t count, move_done_fn *done,
                               void *arg);

/* The messages are dead letters in `source` that came from `target`. */
void move_back(struct queue *queue, uint64_t source, const struct resource *target,
               const struct message *messages, size_t count, move_done_fn *done, void *arg);
