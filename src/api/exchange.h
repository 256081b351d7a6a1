/* exchange.h - one request and its response, whatever the version of HTTP.
 *
 * A transport owns the exchange: it fills in the head, calls router_open(), and reports what
 * follows with the functions below. The API answers through the transport's table. Those
 * functions only queue output: they never call back, and never free the exchange. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

#define EXCHANGE_MAX_HEAD_SIZE (16 * KIB)
#define EXCHANGE_HEADER_OVERHEAD 32 /* what a header counts for beside its name and value */

/* The request headers that the API reads. The rest are kept only for an ingress route. */
#define REQUEST_HEADERS(X)                  \
    X(HOST, "host")                         \
    X(AUTHORIZATION, "authorization")       \
    X(USER_AGENT, "user-agent")             \
    X(CONTENT_TYPE, "content-type")         \
    X(CONTENT_LENGTH, "content-length")     \
    X(CONTENT_ENCODING, "content-encoding") \
    X(EXPECT, "expect")                     \
    X(ORIGIN, "origin")                     \
    X(SEC_FETCH_SITE, "sec-fetch-site")     \
    X(GRPC_ENCODING, "grpc-encoding")       \
    X(GRPC_TIMEOUT, "grpc-timeout")

#define REQUEST_HEADER_VALUE(name, text) HEADER_##name,
enum request_header {
    REQUEST_HEADERS(REQUEST_HEADER_VALUE) HEADER_COUNT
};

/* A list of these ends with one that has no name. Names are in lower case, and static. */
struct header {
    const char *name, *value;
};

struct exchange;

/* A function that is given a buffer takes its bytes and leaves it empty. */
struct exchange_transport {
    /* Sends a whole response. */
    void (*respond)(struct exchange *exchange, int status, const struct header *headers,
                    struct buffer *body);

    /* A 200 response in pieces. These are NULL if the transport has no trailers. */
    void (*begin)(struct exchange *exchange, const struct header *headers);
    void (*write)(struct exchange *exchange, struct buffer *piece);
    void (*end)(struct exchange *exchange, const struct header *trailers);
    bool (*has_room)(const struct exchange *exchange);
};

struct exchange {
    const struct exchange_transport *transport;
    struct arena arena;    /* holds the head; the transport clears it */
    const char *address;   /* the client's */
    const char *principal; /* its name, or NULL with no authentication */
    const char *party;     /* whose share of memory it takes; set by the router */
    const char *verb, *target;
    const char *headers[HEADER_COUNT]; /* NULL where absent */
    struct header_line *lines;         /* all of them, last first, off the API's own paths */
    size_t head_size;
    const char *malformed; /* why the head must be refused, or NULL */

    struct served *served; /* the call that reads the body, until it has answered */
    bool may_pause;        /* a stream between messages, whose client may be silent for ever */
};

/* Counts `size` more bytes of the head. Once it is too large, marks it malformed and is false. */
bool exchange_count_head(struct exchange *exchange, size_t size);

/* Keeps a copy of the header, if it may be read. The target comes first. */
void exchange_add_header(struct exchange *exchange, const char *name, size_t name_size,
                         const char *value, size_t value_size);

/* Whether the verb is GET or HEAD. */
bool exchange_only_reads(const struct exchange *exchange);

/* The same, and the target is `path`, with any query. */
bool exchange_gets(const struct exchange *exchange, const char *path);

/* For ingress: the header's values, joined by commas, or NULL. */
const char *exchange_header(struct exchange *exchange, const char *name);

/* What a transport reports. Each does nothing once the exchange has been answered. */

void exchange_receive(struct exchange *exchange, const char *data, size_t size);
void exchange_end_request(struct exchange *exchange);

/* The rest of the request cannot be read. It is answered with `err`. */
void exchange_break(struct exchange *exchange, const struct error *err);

/* The client has gone. The transport may then free the exchange. */
void exchange_abandon(struct exchange *exchange);

/* has_room() is true again. */
void exchange_drained(struct exchange *exchange);
