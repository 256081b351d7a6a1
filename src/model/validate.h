/* validate.h - the rules for resources and messages, the same for REST, gRPC and YAML.
 *
 * Validating a resource also puts it in its stored form: defaults filled from `arena`, output-only
 * fields cleared, maps sorted. Doing so twice changes nothing. An error's message starts with the
 * path of the field at fault, such as "retry_policy.minimum_backoff". */
#pragma once

#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "model/resources.pb-c.h"

/* What applies where a resource has no `delivery`, or 0 in it. Validation does not fill these. */
#define DEFAULT_MAX_IN_FLIGHT 1000
#define DEFAULT_IDEMPOTENCY_WINDOW (10 * MINUTE)

#define MAX_PUBLISH_MESSAGES 1000
#define MAX_PUBLISH_BYTES 10000000 /* of data, attributes and ordering keys */

/* How long the gateway holds a pull that has nothing to return. */
#define LONGEST_PULL_WAIT (10 * SECOND)

/* For the whole process: lets an http:// endpoint have a private address or any name, without
 * delivery.allow_plaintext. Where a name leads is judged when it is dialled. */
void validate_allow_private_plaintext(bool allow);

bool validate_topic(Topic *topic, struct error *err);

/* Afterwards push_config (empty for pull), ack_deadline_seconds and message_retention_duration are
 * set, as is each field of a retry_policy or dead_letter_policy that is present. */
bool validate_subscription(Subscription *subscription, struct arena *arena, struct error *err);

/* The same for one that exists already, which may be detached or have lost its topic. */
bool validate_subscription_update(Subscription *subscription, struct arena *arena,
                                  struct error *err);

/* The part of both that concerns formats, headers and the names of credentials. */
bool validate_request(Subscription *subscription, struct error *err);

bool validate_credential_name(const char *name, struct error *err);

/* For a snapshot's labels, which it sorts. */
bool validate_labels(Pair **labels, size_t count, struct error *err);

/* The messages of one publish. */
bool validate_messages(PubsubMessage *const *messages, size_t count, struct error *err);
