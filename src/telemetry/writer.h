/* writer.h - lines on their way to a descriptor, written by a thread of their own so that no loop
 * waits for a disk or a pipe. A writer lasts as long as the process. Any thread may use it. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

struct writer;

/* Borrows `fd`. While `most_unwritten` bytes wait, further lines are dropped. */
struct writer *writer_start(int fd, size_t most_unwritten);

/* Takes the bytes of `line`. Once a line gets in again after some were dropped or could not be
 * written, returns how many those were; otherwise 0. */
int64_t writer_add(struct writer *writer, struct buffer *line);

/* Waits, for a second at most, until all lines are written. */
void writer_flush(struct writer *writer);
