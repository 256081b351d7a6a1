/* listener.h - the listening socket. It hands each new connection to its owner. */
#pragma once

#include <stdint.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/error.h"

struct event_base;
struct listener;

/* Takes `fd`, which is non-blocking. */
typedef void listener_accepted_fn(void *arg, int fd);

/* Borrows `base`. Port 0 asks for any free port. */
struct listener *listener_new(struct event_base *base, const struct sockaddr_storage *address,
                              listener_accepted_fn *accepted, void *arg, struct error *err);

/* Leaves new connections waiting in the kernel for that long. 0 ends a pause. */
void listener_pause(struct listener *listener, micros duration);

uint16_t listener_port(const struct listener *listener);

/* Accepts NULL. */
void listener_free(struct listener *listener);
