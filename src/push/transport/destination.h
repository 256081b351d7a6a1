/* destination.h - what the lines of one channel have in common. It must outlive them. */
#pragma once

#include <curl/curl.h>
#include <openssl/ssl.h>

#include "model/policy.h"
#include "push/transport/identity.h"
#include "push/transport/passage.h"
#include "push/transport/trust.h"

/* More to a connection would save little, and stake more on it. */
#define DESTINATION_MOST_POSTS_PER_LINE 128

struct post;

struct destination {
    struct event_base *base;
    struct driver *driver;
    struct trust *trust;
    struct identity *identity; /* or NULL */
    struct passage_rules rules;

    CURLU *url;          /* to dial: the host and port, under http:// whatever the scheme */
    char *host, *target; /* as a request has them */
    char *tls_name;      /* that the certificate must have; NULL for plain HTTP */

    enum http_version version; /* to offer */
    /* What a new connection is expected to carry at once. It starts high where HTTP/2 is possible,
     * so that POSTs wait for one connection to tell rather than each make their own. */
    int posts_per_line;

    SSL_SESSION *session; /* to resume, or NULL */
    micros session_ends_at;
    micros resumes_from; /* no session is kept before this */

    /* The POST has left its line, with an outcome. */
    void (*on_done)(struct post *post);
    /* The line of `owner` may have more room or less, and may now be freed. `returned` is a list of
     * POSTs that need another place. Also runs about once a second. */
    void (*on_change)(void *owner, struct post *returned);

    /* A look-up takes a thread, so one dial makes it and the others share its result. */
    struct dial *looking_up;
    struct dial *awaiting_lookup;
};

void destination_set_url(struct destination *destination, const char *url);

/* After the URL is set. */
void destination_set_version(struct destination *destination, enum http_version version);

/* A connection has been found to carry `posts` at once. */
void destination_expect(struct destination *destination, int posts);

/* Frees the URL, the identity and the session. */
void destination_clear(struct destination *destination);
