/* post.h - one POST, from when a channel takes it until its outcome is reported. It may pass
 * through several lines, but only when it is certain that the endpoint did not act on it before. */
#pragma once

#include <stdint.h>

#include "push/transport/reply.h"
#include "push/transport/request.h"

enum post_stage {
    POST_WAITING,
    POST_BEGUN,       /* a carrier has it, but has written none of it */
    POST_WRITING,     /* from here on, the endpoint may have it */
    POST_ACKED_EARLY, /* some endpoints ack first and read afterwards, so the writing goes on */
    POST_WRITTEN,
    POST_UNLOADED, /* and its body freed, so that it cannot be sent again */
};

struct post {
    struct request request;
    micros deadline;
    int refusals;
    struct outcome *failure; /* once it has ended without a status; owned */

    /* On its present line. */
    enum post_stage stage;
    uint64_t offset; /* no more than this had been written to the socket before it */
    size_t written;
    int32_t stream;
    struct reply reply;
    struct post *prev, *next;

    /* The sender's. */
    struct channel *channel;
    void (*done)(void *arg, const struct outcome *outcome);
    void *arg;
    struct post *older, *newer;
};

/* Takes *request and clears it. */
struct post *post_new(struct request *request, micros deadline);
void post_free(struct post *post);

/* Makes it wait again. */
void post_rewind(struct post *post);

bool post_is_written(const struct post *post);

/* Whether it has a 2xx, but the endpoint does not have all of it. */
bool post_is_acked_early(const struct post *post);

/* Servers close a whole HTTP/2 connection over headers that they find too large, so a POST that has
 * such headers shares its line with no other. */
bool post_goes_alone(const struct post *post);

/* Whether it is too late to start sending it. */
bool post_is_late(const struct post *post, micros now);

void post_fail(struct post *post, struct outcome failure);

/* For one that has failed or has a status. */
struct outcome post_outcome(const struct post *post);
