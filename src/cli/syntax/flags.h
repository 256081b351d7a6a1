/* flags.h - every flag, declared once for parsing, --help, completion and the man page. */
#pragma once

#include <stdbool.h>

/* A command takes a whole group, or none of it. Other flags it lists one by one. */
enum flag_group {
    GROUP_NONE,
    GROUP_SUBSCRIPTION,
    GROUP_CLIENT,
    GROUP_COUNT,
};

struct flag_syntax {
    const char *name;
    const char *value; /* its placeholder, which completion reads too; NULL for a switch */
    const char *help;
    const char *fallback; /* the value if neither it nor its variable is given */
    const char *variable; /* of the environment */
    const char *field;    /* the path, in the request, of what it sets */
    bool clears;          /* that field */
    char letter;
    enum flag_group group;
};

#define IN_CLIENT .group = GROUP_CLIENT
#define SETTING(path) .field = (path), .group = GROUP_SUBSCRIPTION
#define CLEARS(path) .field = (path), .clears = true

/* clang-format off */
#define FLAGS(X) \
    X(CONFIG, "config", "FILE", "The YAML configuration", .letter = 'c') \
    X(EMULATOR, "emulator", NULL, \
      "Stand in for Google's Pub/Sub emulator: temporary data and no authentication") \
    X(HOST_PORT, "host-port", "HOST:PORT", "Where the emulator listens") \
    X(EMULATOR_PROJECT, "project", "ID", "The emulator's project, for the file's short names") \
    \
    X(TOPIC, "topic", "TOPIC", "The topic to subscribe to", .field = "topic") \
    X(MESSAGE_FILTER, "message-filter", "FILTER", "Take only the messages that match", \
      .field = "filter") \
    X(ORDERING, "enable-message-ordering", NULL, "Deliver each ordering key's messages in order", \
      .field = "enable_message_ordering") \
    X(SUBSCRIPTION, "subscription", "SUBSCRIPTION", "Whose unacknowledged messages to keep", \
      .field = "subscription") \
    X(RETENTION, "message-retention-duration", "DURATION", "How long messages are kept", \
      .field = "message_retention_duration") \
    X(MAX_BACKLOG, "max-backlog-bytes", "SIZE", "Refuse publishes past this backlog", \
      .field = "delivery.max_backlog_bytes") \
    X(IDEMPOTENCY_WINDOW, "idempotency-window", "DURATION", \
      "How long an idempotency key is remembered", .field = "delivery.idempotency_window") \
    X(LABELS, "labels", "KEY=VALUE,...", "All of its labels", .field = "labels") \
    X(UPDATE_LABELS, "update-labels", "KEY=VALUE,...", "Set these labels, and keep the others", \
      .field = "labels") \
    X(REMOVE_LABELS, "remove-labels", "KEY,...", "Remove these labels", CLEARS("labels")) \
    X(CLEAR_LABELS, "clear-labels", NULL, "Remove all labels", CLEARS("labels")) \
    X(CLEAR_RETENTION, "clear-message-retention-duration", NULL, "Stop retaining messages", \
      CLEARS("message_retention_duration")) \
    X(CLEAR_RETRY, "clear-retry-policy", NULL, "Retry with the default delays", \
      CLEARS("retry_policy")) \
    X(CLEAR_DEAD_LETTER, "clear-dead-letter-policy", NULL, "Retry until retention ends", \
      CLEARS("dead_letter_policy")) \
    X(CLEAR_PUSH_AUTH, "clear-push-auth", NULL, "Stop sending OIDC tokens", \
      CLEARS("push_config.oidc_token")) \
    X(CLEAR_NO_WRAPPER, "clear-push-no-wrapper-config", NULL, "Send the JSON envelope again", \
      CLEARS("push_config.no_wrapper")) \
    X(NO_RETAIN_ACKED, "no-retain-acked-messages", NULL, "Stop keeping acknowledged messages", \
      CLEARS("retain_acked_messages")) \
    X(NO_PLAINTEXT, "no-allow-plaintext", NULL, "Allow http:// only to loopback", \
      CLEARS("delivery.allow_plaintext")) \
    \
    X(PUSH_ENDPOINT, "push-endpoint", "URL", "Where to push. Without one, clients pull", \
      SETTING("push_config.push_endpoint")) \
    X(ACK_DEADLINE, "ack-deadline", "SECONDS", "The time allowed for a POST, or for an ack", \
      SETTING("ack_deadline_seconds")) \
    X(MIN_RETRY_DELAY, "min-retry-delay", "DURATION", "The wait after the first failure", \
      SETTING("retry_policy.minimum_backoff")) \
    X(MAX_RETRY_DELAY, "max-retry-delay", "DURATION", "The longest wait between attempts", \
      SETTING("retry_policy.maximum_backoff")) \
    X(DEAD_LETTER_TOPIC, "dead-letter-topic", "TOPIC", "Where messages go that keep failing", \
      SETTING("dead_letter_policy.dead_letter_topic")) \
    X(MAX_ATTEMPTS, "max-delivery-attempts", "N", "Attempts before a message goes there", \
      SETTING("dead_letter_policy.max_delivery_attempts")) \
    X(RETAIN_ACKED, "retain-acked-messages", NULL, "Keep acknowledged messages for a seek", \
      SETTING("retain_acked_messages")) \
    X(EXPIRATION, "expiration-period", "DURATION", \
      "Delete the subscription after this long unused, or \"never\"", \
      SETTING("expiration_policy.ttl")) \
    X(MAX_IN_FLIGHT, "max-in-flight", "N", "The most POSTs at once", \
      SETTING("delivery.max_in_flight")) \
    X(MAX_PER_SECOND, "max-per-second", "RATE", "The most POSTs a second", \
      SETTING("delivery.max_per_second")) \
    X(ON_STATUS, "on-status", "STATUS=ACTION,...", \
      "Map a code, a class (4xx) or timeout to ack, retry or dead_letter", \
      SETTING("delivery.on_status")) \
    X(KEEP_ATTEMPTS, "keep-attempts", "N", "How many POSTs \"penstock attempts\" can show", \
      SETTING("delivery.keep_attempts")) \
    X(PUSH_ACCOUNT, "push-auth-service-account", "EMAIL", "Send an OIDC token for this account", \
      SETTING("push_config.oidc_token.service_account_email")) \
    X(PUSH_AUDIENCE, "push-auth-token-audience", "AUDIENCE", "That token's audience", \
      SETTING("push_config.oidc_token.audience")) \
    X(CREDENTIALS, "credentials", "NAME,...", "Credentials from the gateway's configuration", \
      SETTING("delivery.credentials")) \
    X(NO_WRAPPER, "push-no-wrapper", NULL, "Send the bare data", \
      SETTING("push_config.no_wrapper")) \
    X(WRITE_METADATA, "push-no-wrapper-write-metadata", NULL, \
      "Send the bare data, with attributes as headers", \
      SETTING("push_config.no_wrapper.write_metadata")) \
    X(PUSH_FORMAT, "push-format", "cloudevents|passthrough", "Another form of request", \
      SETTING("delivery.format")) \
    X(PUSH_METHOD, "push-method", "POST|PUT|PATCH|DELETE|GET", "The request's method", \
      SETTING("delivery.method")) \
    X(PUSH_CONTENT_TYPE, "push-content-type", "TYPE", "The type of bare data", \
      SETTING("delivery.content_type")) \
    X(PUSH_HEADERS, "push-headers", "NAME=VALUE,...", "Headers for every request", \
      SETTING("delivery.headers")) \
    X(PUSH_HTTP_VERSION, "push-http-version", "1.1|2", "By default it is negotiated", \
      SETTING("delivery.http_version")) \
    X(PUSH_ATTRIBUTES, "push-attributes", "KEY=VALUE,...", "Pub/Sub's x-goog-version", \
      SETTING("push_config.attributes")) \
    X(PLAINTEXT, "allow-plaintext", NULL, "Allow an http:// endpoint on any host", \
      SETTING("delivery.allow_plaintext")) \
    \
    X(MESSAGE, "message", "TEXT", "The data, in place of the argument") \
    X(FILE, "file", "FILE", "Publish the whole file as one message") \
    X(JSONL, "jsonl", "FILE", "Publish each line, a JSON value, as a message's data") \
    X(MESSAGES, "messages", "FILE", \
      "Publish each line, a message in the API's JSON form with base64 data") \
    X(FROM_LINE, "from-line", "N", "Start at this line", .fallback = "1") \
    X(ATTRIBUTE, "attribute", "KEY=VALUE,...", "Attributes for every message", \
      .field = "attributes") \
    X(ORDERING_KEY, "ordering-key", "KEY", "The ordering key of every message", \
      .field = "ordering_key") \
    \
    X(AUTO_ACK, "auto-ack", NULL, "Acknowledge each message once it has been written out") \
    X(FOLLOW, "follow", NULL, "Wait for more messages; adds 10s to --timeout", .letter = 'f') \
    X(PULL_LIMIT, "limit", "N", "Stop after this many: by default 1, or no limit with --follow") \
    X(LIMIT, "limit", "N", "Stop after this many") \
    X(WATCH, "watch", NULL, "Refresh until interrupted", .letter = 'w') \
    X(INTERVAL, "interval", "DURATION", "Between refreshes", .fallback = "2s") \
    X(OF_MESSAGE, "message-id", "ID", "Only the attempts at this message") \
    X(TIME, "time", "TIME", "An RFC 3339 time, \"now\", or how long ago, such as 2h") \
    X(SNAPSHOT, "snapshot", "SNAPSHOT", "Go back to this snapshot", .field = "snapshot") \
    X(REDRIVE_FILTER, "message-filter", "FILTER", "Only those that match", .field = "filter") \
    X(MESSAGE_IDS, "message-ids", "ID,...", "Only these", .field = "message_ids") \
    X(SOURCE, "dead-letter-subscription", "SUBSCRIPTION", \
      "Where they wait, if the dead-letter topic has several subscriptions", \
      .field = "dead_letter_subscription") \
    X(OVERLAP, "overlap", "DURATION", "How long earlier secrets still sign", .field = "overlap") \
    X(YES, "yes", NULL, "Do not ask for confirmation", .letter = 'y') \
    \
    X(LISTEN, "listen", "HOST:PORT", "Where to listen", .fallback = "127.0.0.1:8080") \
    X(STATUS, "status", "CODE", \
      "Answer with this status: always, or where the next two choose to fail with 500") \
    X(FAIL_FIRST, "fail-first", "N", "Fail the first N requests") \
    X(FAIL_PERCENT, "fail-percent", "N", "Fail this share of requests, at random") \
    X(RETRY_AFTER, "retry-after", "SECONDS", "Send Retry-After with each failure") \
    X(DELAY, "delay", "DURATION", "Wait this long before each answer") \
    X(HEADERS, "headers", NULL, "Print each request's headers too, credentials included") \
    \
    X(JSON, "json", NULL, "Print JSON, one object to a line", IN_CLIENT) \
    X(SERVER, "server", "URL", \
      "The gateway: by default $PUBSUB_EMULATOR_HOST, or else http://127.0.0.1:8085", \
      .letter = 's', .variable = "PENSTOCK_SERVER", IN_CLIENT) \
    X(PROJECT, "project", "ID", "The project of short names: by default the gateway's own", \
      .variable = "PENSTOCK_PROJECT", IN_CLIENT) \
    X(TOKEN_FILE, "token-file", "FILE", "Holds the bearer token, in place of $PENSTOCK_TOKEN", \
      .variable = "PENSTOCK_TOKEN_FILE", IN_CLIENT) \
    X(CA_FILE, "ca-file", "FILE", "The authority that signed the gateway's certificate", \
      .variable = "PENSTOCK_CA_FILE", IN_CLIENT) \
    X(TOKEN_IN_CLEAR, "send-token-in-clear", NULL, "Send the token over http:// beyond loopback", \
      IN_CLIENT) \
    X(TIMEOUT, "timeout", "DURATION", "For each call: by default 1m, or none for a long job", \
      IN_CLIENT) \
    \
    X(HELP, "help", NULL, "Show this text", .letter = 'h') \
    X(VERSION, "version", NULL, "Show the version")
/* clang-format on */

#define FLAG_ENUMERATOR(id, ...) FLAG_##id,
enum flag {
    FLAG_NONE,
    FLAGS(FLAG_ENUMERATOR) FLAG_COUNT
};

extern const struct flag_syntax flags[FLAG_COUNT];
extern const char *const flag_group_titles[GROUP_COUNT];
