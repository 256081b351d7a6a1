/* request.h - what one attempt sends. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/clock.h"

/* A zeroed struct is a POST of JSON to the channel's URL, and the commonest request needs no more
 * than a body. */
struct request {
    const char *method;    /* static text, or NULL for POST */
    struct buffer target;  /* a path and query in place of the URL's */
    struct buffer headers; /* lines, each ended by a NUL; "Name:" alone omits one */
    struct buffer body;
    struct buffer *reply; /* borrowed: gets the reply's body, unless NULL */

    /* Unless 0, no byte of it is first written after this: the outcome is OUTCOME_NOT_SENT. */
    micros start_by;

    /* Unless NULL, a large body is freed once it is written, and this is then called. */
    void (*on_unloaded)(void *arg);
    void *arg;
};

/* Replaces any header whose name matches. Both have passed the checks of header.h. */
void request_set_header(struct request *request, const char *name, const char *value, size_t size);
void request_set_text(struct request *request, const char *name, const char *value);

/* Leaves out a header that would be sent by default. */
void request_omit_header(struct request *request, const char *name);

/* A header as it is sent. Neither text need end with a NUL. */
struct request_field {
    const char *name, *value;
    size_t name_size, value_size;
    bool is_public; /* it holds no secret, and nothing of a message */
};

typedef void request_field_fn(void *arg, struct request_field field);

struct request_field request_public_field(const char *name, const char *value);

/* Gives each header, the defaults among them, but not the host or the length. */
void request_list_fields(const struct request *request, request_field_fn *take, void *arg);

const char *request_method(const struct request *request);

/* Its own path and query, or else `usual`. */
const char *request_target(const struct request *request, const char *usual, size_t *size);

/* Adds all that comes before the body in HTTP/1.1. `target` is the URL's. */
void request_write_head(const struct request *request, const char *host, const char *target,
                        struct buffer *out);

/* The memory that it holds. */
size_t request_size(const struct request *request);

void request_clear(struct request *request);
