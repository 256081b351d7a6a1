/* iam.h - resources' policies: which may be stored, and what they grant. */
#pragma once

#include "auth/principal.h"
#include "model/iam.pb-c.h"

/* With `is_enforced`, also refuses the roles and members that the gateway could not honour. */
bool iam_check_policy(const Policy *policy, bool is_enforced, struct error *err);

/* Whether the principal has the permission on `name`, through its project or through `policy`.
 * Either pointer may be NULL. */
bool iam_allows(const struct principal *principal, enum permission permission, const char *name,
                const Policy *policy);
