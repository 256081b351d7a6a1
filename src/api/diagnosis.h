/* diagnosis.h - from a subscription's counts to "why is this slow?". Pure. */
#pragma once

#include "model/operations.pb-c.h"
#include "queue/backlog.h"
#include "queue/catalog.h"

/* The result is in `arena`, and borrows nothing. */
SubscriptionStatus *diagnose(const struct catalog *catalog, const struct resource *resource,
                             const struct backlog *backlog, struct arena *arena);
