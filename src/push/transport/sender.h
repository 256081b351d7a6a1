/* sender.h - POSTs in flight. Retries and rates are decided elsewhere.
 *
 * A worker thread has one sender, and each subscription that it pushes has a channel.
 *
 *   channel          places each POST on a line, and opens lines within the sender's budget
 *     destination    what its lines share: the URL, the egress rules, the TLS session
 *     line           one connection, and its POSTs' deadlines
 *       cargo        those POSTs
 *       carrier      frames them: serial for HTTP/1.1, multiplex for HTTP/2
 *       link         bytes in and out, with TLS as handshake sets it up
 *         dial       libcurl's look-up and connect, past the egress rules and proxy of a passage */
#pragma once

#include <stdbool.h>

#include "model/policy.h"
#include "push/transport/egress.h"
#include "push/transport/identity.h"
#include "push/transport/outcome.h"
#include "push/transport/request.h"
#include "push/transport/trust.h"

struct event_base;
struct sender;
struct channel;

/* Runs once per POST, never inside a channel_ call. `outcome` is valid only during the call,
 * which may post again and may free any channel. */
typedef void channel_done_fn(void *arg, const struct outcome *outcome);

typedef void channel_room_fn(void *arg);

/* Borrows `base`, `trust` and `egress`. Its channels together keep at most `connection_budget`
 * connections, idle ones included. While it is dialled, a connection may briefly take three
 * descriptors. */
struct sender *sender_new(struct event_base *base, struct trust *trust, const struct egress *egress,
                          int connection_budget);

/* Its channels must be freed first. Accepts NULL. */
void sender_free(struct sender *sender);

/* Copies `url`, which has passed url_check_endpoint(), and holds `identity`, which may be NULL.
 * Channels share no connections. */
struct channel *channel_new(struct sender *sender, const char *url, struct egress_class class,
                            struct identity *identity, enum http_version version);

/* Cancels its POSTs, with no callback. Accepts NULL. */
void channel_free(struct channel *channel);

/* Whether a POST may start now, on a connection that it has or that budget.h allows it. */
bool channel_has_room(const struct channel *channel);

/* Whether POSTs share connections, as far as is known. */
bool channel_is_multiplexed(const struct channel *channel);

/* Calls `room` once, never inside a channel_ call, when the channel has room. It replaces any
 * earlier wait. Other channels' idle connections are closed to make the room. */
void channel_wait_for_room(struct channel *channel, channel_room_fn *room, void *arg);

/* Takes *request and clears it. With no room, the outcome is OUTCOME_NOT_SENT. */
void channel_post(struct channel *channel, struct request *request, micros timeout,
                  channel_done_fn *done, void *arg);

/* Whether the endpoint may have the POST in flight that was given `arg`. */
bool channel_has_sent(const struct channel *channel, const void *arg);
