/* site.h - serves the console's files. They hold no data, so anybody may have them. */
#pragma once

#include "api/exchange.h"

/* Whether the request is for one of them, or for a path that leads to them. */
bool site_claims(const struct exchange *exchange);

void site_serve(struct exchange *exchange);
