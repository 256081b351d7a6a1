/* outcome.h - how one POST ended. What to do about it is decided elsewhere. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/clock.h"

#define OUTCOME_EXCERPT_SIZE 200

enum outcome_kind {
    OUTCOME_REPLIED, /* a final status arrived, whatever became of the rest */
    OUTCOME_TIMED_OUT,
    OUTCOME_UNKNOWN_HOST,
    OUTCOME_REFUSED,
    OUTCOME_UNREACHABLE,
    OUTCOME_FORBIDDEN,    /* by the egress rules */
    OUTCOME_PROXY_FAILED, /* it opened no tunnel */
    OUTCOME_BAD_CERTIFICATE,
    OUTCOME_TLS_FAILED,
    OUTCOME_NO_HTTP2, /* and delivery.http_version demands it */
    OUTCOME_RESET,    /* closed or reset before a final status */
    OUTCOME_MALFORMED,
    OUTCOME_UNSENDABLE, /* no request can be made of the message */
    OUTCOME_DECLINED,   /* by an HTTP/2 endpoint, unread, again and again: no attempt */
    OUTCOME_NOT_SENT,   /* local trouble, such as no descriptor: no attempt, and no news of the
                           endpoint */
};

/* Plain data, which may be copied. */
struct outcome {
    enum outcome_kind kind;
    int status;         /* 0 unless OUTCOME_REPLIED */
    micros retry_after; /* what a 429 or 503 asked for, up to an hour; else 0 */
    char reason[96];    /* "HTTP 503", "connection refused": ASCII, with no part of the URL */
    size_t excerpt_size;
    char excerpt[OUTCOME_EXCERPT_SIZE]; /* the first bytes of the reply's body, unchecked */
};

/* A label for metrics and logs, such as "timed_out". */
const char *outcome_kind_name(enum outcome_kind kind);

/* Whether it counts against the message. */
bool outcome_is_attempt(const struct outcome *outcome);

/* An outcome without a reply. `detail` may be NULL. */
struct outcome outcome_failure(enum outcome_kind kind, const char *detail);
