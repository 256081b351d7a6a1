/* stand_in.h - how a subscription is stored when its endpoint has a ${reference} in the file.
 *
 * The URL as written becomes the last of delivery.credentials, and push_endpoint a name that cannot
 * exist. Validation allows no such credential, so the API cannot forge one. A gateway that lacks
 * the URL, or predates this form, sees a missing credential and holds the messages back. */
#pragma once

#include "base/arena.h"
#include "model/resources.pb-c.h"

/* Takes the URL out of a valid subscription. Borrows `written`, which must hold a reference. */
void stand_in_put(Subscription *subscription, char *written, struct arena *arena);

/* The URL as written, or NULL if the subscription has no stand-in. */
char *stand_in_written(const Subscription *subscription);

/* Undoes stand_in_put(), with `url`, which it borrows, as the endpoint. */
void stand_in_replace(Subscription *subscription, char *url);

/* A copy of a stored subscription as its author wrote it. */
Subscription *stand_in_copy_as_written(const Subscription *stored, struct arena *arena);
