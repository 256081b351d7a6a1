/* borrowing.h - which of the API's callers may put a credential or a service account to use.
 *
 * Whoever can aim a subscription can have its credentials sent to a server of their own. So a
 * grant is needed to attach one, and to change where or what a subscription sends while it has
 * one. No role stands in for a grant. `caller` is a principal's name, or NULL without `auth`. */
#pragma once

#include "push/credentials/credentials.h"

#define BORROWING_ANYONE "allUsers"
#define BORROWING_ANY_ACCOUNT "*"

/* For a valid subscription that is to be created or, with `old`, updated. */
bool borrowing_check(const struct credentials *credentials, const char *caller,
                     const Subscription *old, const Subscription *subscription, struct error *err);

bool borrowing_check_credential(const struct credentials *credentials, const char *caller,
                                const char *name, struct error *err);
