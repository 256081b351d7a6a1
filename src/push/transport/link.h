/* link.h - a connection to an endpoint as a stream of bytes: a dial, and then TLS for https. */
#pragma once

#include <stdint.h>

#include "push/transport/dial.h"

#define LINK_RECORD_SIZE (16 * KIB)

enum link_state {
    LINK_DOWN,
    LINK_DIALLING,
    LINK_SHAKING_HANDS,
    LINK_UP,
};

enum link_input {
    LINK_DATA,
    LINK_NOTHING,
    LINK_CLOSED, /* in good order */
    LINK_FAILED,
};

struct link;

/* Both may destroy the link. */
struct link_callbacks {
    /* It is up, or else down again because of `failure`. */
    void (*on_connected)(struct link *link, const struct outcome *failure);
    /* There is something to read, or else room for a write that fell short. */
    void (*on_ready)(struct link *link, bool is_readable);
};

/* Its owner embeds it. */
struct link {
    struct dial dial;
    const struct link_callbacks *callbacks;
    enum link_state state;
    enum http_version offered; /* in the handshake */
    bool is_http2;             /* once it is up */
    bool holds_input;          /* perhaps, and on_ready would not tell of it */
    uint64_t written;          /* to the socket */

    SSL *tls;
    bool is_resuming; /* the handshake offers a session */
    struct event *readable, *writable;
    bool is_write_partial; /* more follows at once, so the kernel may wait for it */
    bool has_write_failed;
    enum link_input last_input; /* from the socket */
};

void link_init(struct link *link, struct destination *destination,
               const struct link_callbacks *callbacks);

/* Links that await its look-up must be destroyed with it. */
void link_destroy(struct link *link);

/* The owner keeps to `deadline`, with link_time_out(). */
void link_connect(struct link *link, micros deadline);

/* Ends the making of a connection, through on_connected. */
void link_time_out(struct link *link);

/* Closes a link that is up. It can then connect again. */
void link_hang_up(struct link *link);

/* Reads once. Call it again while `holds_input`, so that a reply costs one system call. */
enum link_input link_read(struct link *link, char data[static LINK_RECORD_SIZE], size_t *size);

/* Returns how much it took; the next call must offer the rest. A failure is left for a read to
 * explain, since the endpoint may have answered early. */
size_t link_write(struct link *link, const char *data, size_t size);

/* After LINK_CLOSED: whether it is certain that the endpoint had closed before it got anything that
 * was written from `offset` on. */
bool link_closed_before(const struct link *link, uint64_t offset);
