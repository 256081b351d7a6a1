/* ingress.h - a third codec beside REST and gRPC: a plain HTTP request is a publish of one message,
 * whose data is the body and whose attributes are the rest. */
#pragma once

#include "api/ingress_routes.h"
#include "api/served.h"

/* Answers the exchange, or starts a call to read its body. It copies what it needs of `route`. */
void ingress_open(struct served_pool *pool, const struct ingress_route *route,
                  struct exchange *exchange);
