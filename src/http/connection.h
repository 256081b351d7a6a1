/* connection.h - one client's socket. It moves bytes; a protocol gives them meaning.
 *
 * All work happens in turns: feed the input to the protocol, collect its output, send that in
 * one write. A connection is freed only between turns, never under a protocol or a handler. */
#pragma once

#include <netinet/in.h>
#include <openssl/types.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "base/clock.h"

/* While this much output waits for the client, none is added and no input is taken. */
#define CONNECTION_MAX_BACKLOG (256 * KIB)

#define GROUP_MAX_UNSENT (256 * MIB)

struct connection;

struct protocol {
    void *(*open)(struct connection *connection);

    /* Returns how many bytes it took. The rest are offered again in a later turn. */
    size_t (*read)(void *state, const char *data, size_t size);

    /* Adds what it has queued to the connection's output. May be NULL. */
    void (*write)(void *state);

    /* Deals with a client that is too slow, or idle. */
    void (*sweep)(void *state, micros now);

    /* Finishes the connection once its calls have ended. */
    void (*drain)(void *state);

    /* Abandons its exchanges, and frees the state. */
    void (*close)(void *state);
};

/* The connections of one worker. */
struct connection_group {
    struct event_base *base;
    struct router *router;
    SSL_CTX *tls; /* for new connections, or NULL */
    struct connection *members;
    size_t count;
    size_t unsent;      /* of all their replies, as of their last turns */
    struct timer *shed; /* runs when that passes GROUP_MAX_UNSENT */
    void (*emptied)(struct connection_group *group);
    char scratch[256 * KIB]; /* for reading; nothing stays here between turns */
};

struct connection {
    struct connection_group *group;
    struct buffer output; /* sent at the end of the turn */
    size_t held_back;     /* bytes of replies that the protocol has yet to put there */
    size_t unsent;        /* its share of group->unsent */
    char address[INET6_ADDRSTRLEN];

    /* The rest is private. */
    struct connection *prev, *next;
    struct bufferevent *socket;
    SSL *tls; /* or NULL; the socket owns it */
    struct timer *turn;
    const struct protocol *protocol; /* NULL before the first bytes, and once finished */
    void *state;
    micros due; /* when to give up on one that has no protocol */
    enum {
        CONNECTION_OPEN,
        CONNECTION_FINISHING, /* sending the last of its output */
        CONNECTION_LINGERING, /* waiting for the client to close */
    } phase;
    bool in_turn, reading;
};

/* Takes `fd`. The connection frees itself when it is over. */
void connection_open(struct connection_group *group, int fd);

/* Asks for a turn, since the protocol has output or can take input again. */
void connection_wake(struct connection *connection);

bool connection_has_room(const struct connection *connection);

/* Takes no more input, sends the output, and closes. */
void connection_finish(struct connection *connection);

/* Each of these may free the connection. */
void connection_sweep(struct connection *connection, micros now);
void connection_drain(struct connection *connection);
void connection_free(struct connection *connection);
