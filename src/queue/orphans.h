/* orphans.h - freeing what a subscription or snapshot holds after the catalog has forgotten it.
 *
 * In a Cluster the catalog and a topic fail over separately. So the creation of a resource can be
 * undone in the one after messages have been kept for it in the other, and no job removes them.
 * Whoever kept them knew the resource, and sees it vanish. */
#pragma once

#include "queue/catalog.h"

struct orphans *orphans_new(struct queue *queue);
void orphans_free(struct orphans *orphans);

/* The record is missing from a new copy of the catalog. It may simply have been deleted. */
void orphans_note(struct orphans *orphans, const Record *record);

/* Goes through those noted, until Redis fails. */
void orphans_sweep(struct orphans *orphans);
