/* emulation.h - what --emulator changes in a subscription, from the API or from the file. */
#pragma once

#include "base/arena.h"
#include "model/resources.pb-c.h"

/* Sets delivery.allow_plaintext if its endpoint needs that. Call it before validating. */
void emulation_allow_plaintext(Subscription *subscription, struct arena *arena);
