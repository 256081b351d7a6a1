/* worker.h - a thread with its own event loop, Redis connections, HTTP server and pushers.
 * Workers share nothing that changes, but for a look at each other's meters. These functions are
 * for the main thread. */
#pragma once

#include "base/mailbox.h"
#include "config/config.h"
#include "push/dispatcher.h"
#include "queue/declare.h"

struct embedded_redis;
struct worker;

/* Each is posted to `mailbox`, with a struct worker_news that the receiver frees. */
struct worker_events {
    struct mailbox *mailbox;
    mailbox_fn *changed_state; /* `error` and `wiped` are as in struct queue_observer */
    mailbox_fn *declared;
    mailbox_fn *drained;
    void *arg;
};

struct worker_news {
    void *arg;
    int worker;
    struct error error; /* STATUS_OK for none */
    bool wiped;
};

/* The worker borrows all that this points to. */
struct worker_options {
    struct seat seat;
    const struct redis_target *redis;
    const struct embedded_redis *embedded;
    struct meters *meters;
    struct trust *trust;
    const struct egress *egress;
    struct dispatcher_budget budget;
    struct worker_events events;
};

/* Both take a hold of their own on `config`. */
struct worker *worker_start(const struct worker_options *options, struct config *config);
void worker_configure(struct worker *worker, struct config *config);

/* Takes `fd`. */
void worker_adopt(struct worker *worker, int fd);

/* Borrows `declaration` until `declared`. */
void worker_declare(struct worker *worker, const struct declaration *declaration);

/* Takes no more work, and lets the POSTs in flight end within `grace`. `drained` follows, whatever
 * endpoints, clients and Redis do. */
void worker_drain(struct worker *worker, micros grace);

/* Ends the thread, and frees the worker. */
void worker_stop(struct worker *worker);
