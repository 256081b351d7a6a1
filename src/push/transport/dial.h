/* dial.h - libcurl makes a connection (look-up, egress rules, proxy), and no more. Its own HTTP
 * costs twice as much per request, and resends a POST unasked.
 *
 * Each dial has a pool to itself, since libcurl walks the pool for every read and write. */
#pragma once

#include "push/transport/destination.h"
#include "push/transport/driver.h"

enum dial_state {
    DIAL_IDLE,
    DIAL_RUNNING,
    DIAL_AWAITING_LOOKUP, /* another dial's */
    DIAL_LOOKUP_DONE,     /* the timer will run it again */
    DIAL_LOOKUP_FAILED,   /* the timer will report `failure` */
};

/* Its owner embeds it. */
struct dial {
    struct transfer transfer;
    struct destination *destination;

    /* `failure` is NULL if it is connected. Never called from inside libcurl. */
    void (*on_end)(struct dial *dial, const struct outcome *failure);

    curl_socket_t socket; /* once connected */
    CURLSH *pool;
    struct timer *timer;
    enum dial_state state;
    micros deadline;
    int local_error; /* an errno that kept it from making a socket */
    struct passage passage;
    struct outcome failure;
    struct dial *prev, *next; /* in destination->awaiting_lookup */
};

void dial_init(struct dial *dial, struct destination *destination,
               void (*on_end)(struct dial *dial, const struct outcome *failure));

/* Dials that await its look-up must be destroyed with it. */
void dial_destroy(struct dial *dial);

/* The owner keeps to `deadline`, with dial_time_out(). */
void dial_start(struct dial *dial, micros deadline);

/* Ends a dial that is under way, through on_end. */
void dial_time_out(struct dial *dial);

/* As send() and recv(), once connected. With `is_partial`, more is about to be sent. */
ssize_t dial_send(struct dial *dial, const char *data, size_t size, bool is_partial);
ssize_t dial_receive(struct dial *dial, char *data, size_t room);

/* Whether there can be more to receive than the socket shows. */
bool dial_may_hold_input(const struct dial *dial);

/* Closes the connection. It can then be dialled again. */
void dial_hang_up(struct dial *dial);

/* The connection was of no use, so the next should try another address. */
void dial_reject(struct dial *dial);
