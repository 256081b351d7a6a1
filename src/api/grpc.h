/* grpc.h - calls as gRPC: unary, and streams that flow both ways. */
#pragma once

#include "api/served.h"

/* Whether the request is gRPC's, over a transport that can carry it. */
bool grpc_claims(const struct exchange *exchange);

/* Starts the call that the exchange asks for, or answers that there is none. */
void grpc_open(struct served_pool *pool, const struct method *methods, struct exchange *exchange);

/* Answers with trailers only. */
void grpc_refuse(struct exchange *exchange, const struct error *err);
