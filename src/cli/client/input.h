/* input.h - a file or standard input, whole or by lines, in memory that does not grow with it. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r\n"

struct input {
    const char *name;
    int fd;
    struct buffer held; /* what has been read; all before `taken` has been handed out */
    size_t taken, searched;
    bool has_ended;
    uint64_t line;     /* the number of the latest one */
    uint64_t consumed; /* bytes read */
    uint64_t size;     /* 0 unless it is a regular file */
};

/* "-" is standard input. Borrows `path`. Close it whether or not it opened. */
bool input_open(struct input *input, const char *path, struct error *err);
void input_close(struct input *input);

/* Whether input_fill() would return without waiting for a writer. */
bool input_is_ready(const struct input *input);

/* Reads once; a signal may cut that short. Fails if over `limit` bytes are held and not taken. */
bool input_fill(struct input *input, size_t limit, struct error *err);

/* The next whole line held that is not blank, without a byte order mark or blanks around it and
 * with a NUL after it. It lasts until the next fill. NULL if there is none yet. */
char *input_take_line(struct input *input, size_t *size);
