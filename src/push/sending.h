/* sending.h - POSTs a pusher's stock as the window, the pacer and the budgets allow, and acts on
 * each outcome. */
#pragma once

#include "push/pusher_state.h"

/* Sends until something stops it. */
struct halt sending_run(struct pusher *pusher, const Record *record);

/* Starts to use the record's endpoint. The one before lives on until its POSTs have ended. */
void sending_open_endpoint(struct pusher *pusher, const Record *record);

/* Cuts off the POSTs in flight, and drops the endpoints. */
void sending_abort(struct pusher *pusher);

struct halt sending_held_by_window(const struct endpoint *endpoint, micros now);

/* POSTs to endpoints that have been replaced count too: it may well be the same server. */
int sending_in_flight(const struct pusher *pusher);

int sending_cap(const Subscription *settings);
bool sending_retries_timeouts(const Subscription *settings);

/* NULL if the subscription is deleted or detached. */
const struct resource *sending_resource(const struct pusher *pusher);
