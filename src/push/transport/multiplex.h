/* multiplex.h - HTTP/2: many POSTs at a time, each a stream. None begins before the endpoint has
 * told its limits. */
#pragma once

#include "push/transport/carrier.h"

/* Borrows both. */
struct carrier *multiplex_new(struct link *link, struct cargo *cargo);
