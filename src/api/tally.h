/* tally.h - counts calls, and the messages that they carry, for /metrics. */
#pragma once

#include "api/api.h"

/* A call that has ended: its client was told `told`, and its handler `succeeded` or not. */
void tally_call(const struct call *call, enum status told, bool succeeded);

/* A request that was refused before it named a method. */
void tally_refusal(const struct api *api, enum status told);
