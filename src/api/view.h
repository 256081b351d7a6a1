/* view.h - records as the API shows them: copies in `arena`, with the output-only fields filled. */
#pragma once

#include "queue/catalog.h"

Topic *view_topic(const Record *record, struct arena *arena);
Subscription *view_subscription(const Record *record, const struct catalog *catalog,
                                struct arena *arena);
Snapshot *view_snapshot(const Record *record, const struct catalog *catalog, struct arena *arena);
