/* link.h - a connection made fit for use: signed in, to a server that passed inspection, with
 * the scripts loaded or the channel subscribed to. It turns replies into commands' results. */
#pragma once

#include "redis/command.h"
#include "redis/inspect.h"

struct redis_link;

/* No callback runs from inside a function of this header. Only `failed` may close the link. */
struct redis_link_setup {
    const struct redis_target *target;
    enum redis_role role;
    int min_replicas;                          /* that must have a routed command's writes */
    int *awaited_replicas;                     /* borrowed; see replicas.h */
    const struct redis_script *const *scripts; /* for a link that carries routed commands */
    const char *channel;                       /* for one that only listens; otherwise NULL */
    void (*ready)(void *arg);
    void (*message)(void *arg, const char *text, size_t size);
    void (*failed)(void *arg, const struct error *err);
    void *arg;
};

/* Borrows `base` and what `setup` points to. */
struct redis_link *redis_link_open(struct event_base *base, const struct redis_link_setup *setup);

/* Whether a command sent now could succeed. Only once the link is ready. */
bool redis_link_accepts(const struct redis_link *link, struct error *why);

/* Takes `command`. Only once the link is ready. If the link is closed first, a command that did
 * not come through the router gets no callback. */
void redis_link_send(struct redis_link *link, struct redis_command *command);

/* Makes it fail at the end of the turn. */
void redis_link_abort(struct redis_link *link, const struct error *err);

/* Frees it, and hands over the list of its unfinished commands. Accepts NULL. */
struct redis_command *redis_link_close(struct redis_link *link);
