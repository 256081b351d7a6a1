/* survey.h - asking a Cluster's nodes where the slots are.
 *
 * Each question goes to the next of the seeds and of the nodes last heard of, on a connection of
 * its own, and waits for no earlier one. So a node that is dead, frozen or out of touch with the
 * rest misleads or delays for one turn only. */
#pragma once

#include "redis/node.h"
#include "redis/slots.h"

struct redis_survey;

struct redis_survey_handler {
    /* For each primary of each range in an answer. Its host is never empty. */
    redis_claim_fn *claimed;
    /* An answer has ended, or with `err` there was none. */
    void (*ended)(void *arg, const struct error *err);
    void *arg;
};

/* Borrows `purpose`. */
struct redis_survey *redis_survey_new(const struct redis_purpose *purpose,
                                      const struct redis_survey_handler *handler);

void redis_survey_free(struct redis_survey *survey);

void redis_survey_ask(struct redis_survey *survey);
