/* diagnosis.h - from a subscription's counts to "why is this slow?". Pure. */
#pragma once

#include "model/operations.pb-c.h"
#include "queue/inspect.h"

/* The result is in `arena`, and borrows nothing. `can_dead_letter` is whether its dead-letter
 * topic could keep a message. */
SubscriptionStatus *diagnose(const Record *subscription, const struct backlog *backlog,
                             bool can_dead_letter, struct arena *arena);
