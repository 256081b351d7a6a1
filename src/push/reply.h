/* reply.h - what we keep of an endpoint's reply, which is little however much it sends. */
#pragma once

#include <curl/curl.h>

#include "base/buffer.h"
#include "push/outcome.h"

struct reply {
    CURL *easy;
    int status;          /* the final one, or 0 */
    size_t cost;         /* of all that has arrived; past a limit, the transfer is cut off */
    struct buffer *body; /* or NULL */
    size_t excerpt_size;
    char excerpt[OUTCOME_EXCERPT_SIZE];
};

/* Has `easy` write its replies here. */
void reply_attach(struct reply *reply, CURL *easy);

/* The next reply's body is also added to `body`, unless that is NULL. */
void reply_reset(struct reply *reply, struct buffer *body);

/* For a reply that has a status. */
struct outcome reply_outcome(const struct reply *reply);
