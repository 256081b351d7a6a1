/* readings.h - the samples that a scrape reads off the gateway, its resources and their backlogs.
 */
#pragma once

#include "api/api.h"
#include "queue/backlog.h"
#include "telemetry/exposition.h"

/* The process, its calls, and its way to Redis. */
void readings_of_gateway(const struct api *api, bool is_complete, struct exposition *out);

/* What this gateway's workers have counted of a topic or subscription. */
void readings_of_meters(const struct api *api, const struct resource *resource,
                        struct exposition *out);

/* What Redis holds of a subscription, which is the same for every gateway. */
void readings_of_backlog(const struct api *api, const struct resource *subscription,
                         const struct backlog *backlog, struct exposition *out);
