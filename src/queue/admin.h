/* admin.h - the rules for changing resources, shared by the API and the configuration file.
 * Each function adds one change to an edit. What it is given has been validated. */
#pragma once

#include "queue/edit.h"

/* These two create, or with `old`, update. They return the record that they wrote, or NULL. */
Record *admin_put_topic(struct edit *edit, const Record *old, Topic *topic);
Record *admin_put_subscription(struct edit *edit, const Record *old, Subscription *subscription,
                               struct error *err);

/* Refuses a resource that the configuration file declares. */
bool admin_check_editable(const Record *record, struct error *err);

/* A topic, subscription or snapshot. */
bool admin_delete(struct edit *edit, const struct resource *resource, struct error *err);

bool admin_detach(struct edit *edit, const Record *subscription, struct error *err);

/* Gives the subscription a new salt. Earlier ones last for `overlap` at most. */
Record *admin_rotate_secret(struct edit *edit, const Record *subscription, micros overlap,
                            struct error *err);

/* `oldest` is when the subscription's oldest unacked message was published, or 0. */
Record *admin_create_snapshot(struct edit *edit, const struct resource *subscription,
                              Snapshot *snapshot, micros oldest, struct error *err);

/* To `snapshot` or, if that is NULL, to `time`. */
bool admin_seek(struct edit *edit, const Record *subscription, const Record *snapshot, micros time,
                struct error *err);

/* `source` may be NULL if the dead-letter topic has just one subscription. The caller may then
 * narrow edit->job with a filter or IDs. */
bool admin_redrive(struct edit *edit, const Record *subscription, const struct resource *source,
                   struct error *err);
