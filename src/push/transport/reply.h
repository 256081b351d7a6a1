/* reply.h - reads an endpoint's reply, and keeps little however much it sends. No I/O. */
#pragma once

#include <llhttp.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "push/transport/outcome.h"

/* The start of something, with a NUL after it. */
struct reply_snippet {
    size_t size; /* of all of it */
    char start[40];
};

struct reply {
    int status;  /* the final one, or 0 */
    size_t size; /* of all that has arrived */
    bool leaves_connection_usable;

    llhttp_t parser;
    struct reply_snippet name, retry_after, date, *value;
    struct buffer *body; /* or NULL */
    size_t excerpt_size;
    char excerpt[OUTCOME_EXCERPT_SIZE];
};

/* The next reply's body is also added to `body`, unless that is NULL. */
void reply_reset(struct reply *reply, struct buffer *body);

/* For HTTP/1.1. Returns true once there is no more to read: the reply is complete, malformed or too
 * long. */
bool reply_read(struct reply *reply, const char *data, size_t size);

/* For HTTP/2, which comes parsed. Names are in lower case, and :status is one. */
void reply_add_header(struct reply *reply, const char *name, const char *value);
void reply_add_body(struct reply *reply, const char *data, size_t size);

/* Notes that `size` more has arrived, and returns true if the reply is now too long. */
bool reply_count(struct reply *reply, size_t size);

/* For a reply that has a status. */
struct outcome reply_outcome(const struct reply *reply);
