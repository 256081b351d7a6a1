/* served.h - the side of a call that handlers do not see: its life between client and handler.
 *
 * Two parties keep a call alive. The client's side lasts until it is answered or gone
 * (`exchange` is then NULL). The handler's lasts from served_start() until it ends the call.
 * Any function here that reaches a handler or answers the client may free the call. */
#pragma once

#include "api/call.h"
#include "api/exchange.h"
#include "api/shares.h"

struct served;

/* The calls of one worker. */
struct served_pool {
    struct event_base *base;
    struct api *api;
    struct served *calls;
    struct shares shares; /* of what they hold of their requests, read or decoded */
};

/* Except for release(), these run only while the call has its exchange. */
struct codec {
    void (*receive)(struct served *served, const char *data, size_t size);
    void (*end_request)(struct served *served);
    void (*send)(struct served *served, const void *reply);
    /* Completes the response: with `err` if there is one, or else with `reply`. */
    void (*answer)(struct served *served, const void *reply, const struct error *err);
    /* Frees the codec's struct, which holds `served`. */
    void (*release)(struct served *served);
};

struct served {
    struct call call;
    const struct codec *codec;
    struct exchange *exchange;
    struct served_pool *pool; /* NULL once the pool has closed */
    struct served *prev, *next;
    struct timer *deadline_timer;
    struct timer *review; /* of a stream's access */
    struct share *share;
    size_t charge;    /* the bytes that it holds of that share */
    enum status told; /* what its client was answered, once `exchange` is NULL */
    bool handled;     /* the handler holds it */
    bool receiving;   /* inside codec->receive(), which may go on using it */
};

/* Sets up a zeroed `served`. */
void served_open(struct served *served, const struct codec *codec, struct served_pool *pool,
                 struct exchange *exchange, const struct method *method);

void served_set_timeout(struct served *served, micros timeout);

/* Records that the codec holds `buffered` bytes of the request, beside its head and its arena. */
void served_charge(struct served *served, size_t buffered);

/* Passes request bytes to the codec, or breaks the call if the pool has no room for them. */
void served_receive(struct served *served, const char *data, size_t size);

/* Runs the handler, if the caller may. */
void served_start(struct served *served);

/* Ends the handler's side, and answers the client if it is still there. */
void served_end(struct served *served, const void *reply, const struct error *err);

/* Ends the client's side with no answer, and tells the handler. */
void served_cancel(struct served *served);

/* The same, after answering with `err`. */
void served_break(struct served *served, const struct error *err);

/* Lets go of the calls that handlers still hold. */
void served_pool_close(struct served_pool *pool);
