/* reply.h - reads an endpoint's HTTP/1.1 reply, and keeps little however much it sends. No I/O. */
#pragma once

#include <llhttp.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "push/outcome.h"

/* The start of something, with a NUL after it. */
struct reply_text {
    size_t size; /* of all of it */
    char start[40];
};

struct reply {
    int status;  /* the final one, or 0 */
    size_t size; /* of all that has arrived */
    bool leaves_connection_usable;

    llhttp_t parser;
    struct reply_text name, retry_after, date, *value;
    struct buffer *body; /* or NULL */
    size_t excerpt_size;
    char excerpt[OUTCOME_EXCERPT_SIZE];
};

/* The next reply's body is also added to `body`, unless that is NULL. */
void reply_reset(struct reply *reply, struct buffer *body);

/* Returns true once there is no more to read: the reply is complete, malformed or too long. */
bool reply_read(struct reply *reply, const char *data, size_t size);

/* For a reply that has a status. */
struct outcome reply_outcome(const struct reply *reply);
