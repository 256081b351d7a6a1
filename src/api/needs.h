/* needs.h - which permissions a request needs, and on what. The table of methods gives each method
 * one of these rules. They see requests that have not been validated. */
#pragma once

#include "auth/audit.h"

#define MOST_NEEDS 3

struct call;

struct needs {
    struct need list[MOST_NEEDS];
    /* For a resource that the request only implies: what a denial says in place of its name. */
    const char *described_as[MOST_NEEDS];
    size_t count;
};

typedef void needs_fn(struct call *call, struct needs *needs);

/* What the request's field 1 names, or "". */
const char *needs_subject(const struct call *call);

/* The method's permission on the request's subject, or on the project of that. */
needs_fn needs_on_subject, needs_on_project;

/* The same, through a grant on all projects. */
needs_fn needs_on_every_project;

/* Any principal may call. */
needs_fn needs_nothing;

needs_fn needs_to_subscribe, needs_to_update_subscription, needs_to_detach, needs_to_seek,
    needs_to_snapshot, needs_to_redrive, needs_to_get_policy, needs_to_set_policy;
