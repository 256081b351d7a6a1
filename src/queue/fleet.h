/* fleet.h - which workers are alive, in all gateways, and which of them looks after what.
 *
 * Every worker works out the same answer from the same list, by rendezvous hashing, so a gateway
 * that comes or goes moves only its share. While lists differ two workers may both want a push
 * subscription; lease.lua lets only one have it. */
#pragma once

#include "base/clock.h"
#include "queue/queue.h"

struct fleet *fleet_new(struct queue *queue, struct seat seat);
void fleet_free(struct fleet *fleet);

/* Sends a heartbeat now, and from then on every second. */
void fleet_beat(struct fleet *fleet);

/* Stays alive, but takes no share any more. */
void fleet_retire(struct fleet *fleet);
bool fleet_is_retired(const struct fleet *fleet);

/* This worker's name, unique in the fleet. */
const char *fleet_name(const struct fleet *fleet);

/* Whether this worker should look after the resource. */
bool fleet_is_mine(const struct fleet *fleet, uint64_t id);

/* Whether any worker of this gateway should. */
bool fleet_is_ours(const struct fleet *fleet, uint64_t id);

/* How many workers take a share, in all gateways. */
int fleet_workers(const struct fleet *fleet);

/* Whether the latest list had another gateway. */
bool fleet_has_others(const struct fleet *fleet);

/* Whether no other worker can believe this one dead. When that changes, all subscriptions are
 * stirred. */
bool fleet_is_alive(const struct fleet *fleet, micros now);

/* When another first could, if no more heartbeats got through. */
micros fleet_alive_until(const struct fleet *fleet);

/* Whether the named worker was missing from a recent list that was asked for after `since`. */
bool fleet_has_lost(const struct fleet *fleet, const char *name, micros since);
