#include "cli/commands.h"

#include "cli/check.h"
#include "cli/client/handlers.h"
#include "cli/serve.h"
#include "cli/syntax/manual.h"

#define ROW(words, placeholders, line) \
    .name = (words), .operands = (placeholders), .summary = (line)
#define TAKES(...) .flags = ((const enum flag[]){__VA_ARGS__, FLAG_NONE})
#define CLIENT(handler) .run = (handler), .groups[GROUP_CLIENT] = true
#define ON(resource, handler) .kind = KIND_##resource, CLIENT(handler)
#define WITH_SETTINGS .groups[GROUP_SUBSCRIPTION] = true

#define GATEWAY_FLAGS FLAG_CONFIG, FLAG_EMULATOR, FLAG_HOST_PORT, FLAG_EMULATOR_PROJECT
#define TOPIC_FLAGS FLAG_RETENTION, FLAG_MAX_BACKLOG, FLAG_IDEMPOTENCY_WINDOW, FLAG_LABELS
#define RELABELLING_FLAGS FLAG_UPDATE_LABELS, FLAG_REMOVE_LABELS, FLAG_CLEAR_LABELS

#define UPDATING "Only the settings given change, and an empty value puts one back to its default."

static bool print_manual(UNUSED struct session *session)
{
    manual_print(commands);
    return true;
}

/* clang-format off */
const struct command commands[] = {
    {ROW("serve", NULL, "Run the gateway"), .heading = "The gateway",
     .details = "With no file it listens on 127.0.0.1:8085. SIGHUP reloads the file, and SIGTERM "
                "stops it gracefully.",
     .run_gateway = serve_command, TAKES(GATEWAY_FLAGS)},
    {ROW("check", NULL, "Validate a configuration file, without Redis"),
     .run_gateway = check_command, TAKES(GATEWAY_FLAGS)},

    {ROW("topics create", "TOPIC", "Create a topic"), .heading = "Resources",
     ON(TOPIC, resources_create), TAKES(TOPIC_FLAGS)},
    {ROW("topics list", NULL, "List a project's topics"), ON(TOPIC, resources_list), TAKES(FLAG_LIMIT)},
    {ROW("topics describe", "TOPIC", "Show a topic's settings"), ON(TOPIC, resources_describe)},
    {ROW("topics update", "TOPIC", "Change a topic's settings"), .details = UPDATING,
     ON(TOPIC, resources_update), TAKES(TOPIC_FLAGS, RELABELLING_FLAGS, FLAG_CLEAR_RETENTION)},
    {ROW("topics delete", "TOPIC", "Delete a topic"), ON(TOPIC, resources_delete), TAKES(FLAG_YES),
     .is_long_job = true},

    {ROW("subscriptions create", "SUBSCRIPTION", "Create a subscription"),
     .example = "billing --topic orders --push-endpoint https://billing.example.com/hook",
     ON(SUBSCRIPTION, resources_create), WITH_SETTINGS, .required = FLAG_TOPIC,
     TAKES(FLAG_TOPIC, FLAG_MESSAGE_FILTER, FLAG_ORDERING, FLAG_RETENTION, FLAG_LABELS)},
    {ROW("subscriptions list", NULL, "List a project's subscriptions"),
     ON(SUBSCRIPTION, resources_list), TAKES(FLAG_LIMIT)},
    {ROW("subscriptions describe", "SUBSCRIPTION", "Show a subscription's settings"),
     ON(SUBSCRIPTION, resources_describe)},
    {ROW("subscriptions update", "SUBSCRIPTION", "Change a subscription's settings"),
     .details = UPDATING " A list or a map is replaced whole.",
     .example = "billing --max-per-second 50",
     ON(SUBSCRIPTION, resources_update), WITH_SETTINGS,
     TAKES(FLAG_RETENTION, FLAG_LABELS, RELABELLING_FLAGS, FLAG_CLEAR_RETRY, FLAG_CLEAR_DEAD_LETTER,
           FLAG_CLEAR_PUSH_AUTH, FLAG_CLEAR_NO_WRAPPER, FLAG_NO_RETAIN_ACKED, FLAG_NO_PLAINTEXT)},
    {ROW("subscriptions detach", "SUBSCRIPTION", "Cut a subscription off from its topic, for good"),
     ON(SUBSCRIPTION, resources_detach), TAKES(FLAG_YES), .is_long_job = true},
    {ROW("subscriptions delete", "SUBSCRIPTION", "Delete a subscription and its backlog"),
     ON(SUBSCRIPTION, resources_delete), TAKES(FLAG_YES), .is_long_job = true},

    {ROW("snapshots create", "SNAPSHOT", "Keep a subscription's state, to seek back to"),
     ON(SNAPSHOT, resources_create), TAKES(FLAG_SUBSCRIPTION, FLAG_LABELS),
     .required = FLAG_SUBSCRIPTION, .is_long_job = true},
    {ROW("snapshots list", NULL, "List a project's snapshots"),
     ON(SNAPSHOT, resources_list), TAKES(FLAG_LIMIT)},
    {ROW("snapshots describe", "SNAPSHOT", "Show a snapshot"), ON(SNAPSHOT, resources_describe)},
    {ROW("snapshots delete", "SNAPSHOT", "Delete a snapshot"),
     ON(SNAPSHOT, resources_delete), TAKES(FLAG_YES), .is_long_job = true},

    {ROW("publish", "TOPIC [MESSAGE]", "Publish a message, a file or JSON Lines"), .heading = "Messages",
     .details = "For MESSAGE or a FILE, \"-\" is standard input. Lines go in order, in batches. At "
                "a bad line or a failure it stops, and says which line to go on from.",
     .example = "orders --jsonl orders.jsonl --attribute type=paid",
     CLIENT(publishing_run),
     TAKES(FLAG_MESSAGE, FLAG_FILE, FLAG_JSONL, FLAG_MESSAGES, FLAG_FROM_LINE, FLAG_ATTRIBUTE,
           FLAG_ORDERING_KEY)},
    {ROW("pull", "SUBSCRIPTION", "Take messages from a pull subscription"),
     .details = "A message that is not acknowledged comes again after the ack deadline, which "
                "counts as a failed attempt. To look without taking, use peek.",
     .example = "audit --auto-ack --follow --json",
     CLIENT(pulling_run), TAKES(FLAG_AUTO_ACK, FLAG_FOLLOW, FLAG_PULL_LIMIT)},
    {ROW("ack", "SUBSCRIPTION ACK_ID...", "Acknowledge messages that were pulled"), CLIENT(pulling_ack)},
    {ROW("peek", "SUBSCRIPTION", "List waiting messages, and take none"),
     CLIENT(backlog_peek), TAKES(FLAG_LIMIT)},
    {ROW("receive", NULL, "Run an endpoint that prints deliveries, or fails them"),
     .details = "It answers 204 on any path, unless told otherwise.",
     .example = "--status 503 --fail-first 10", .run = receiver_run,
     TAKES(FLAG_LISTEN, FLAG_STATUS, FLAG_FAIL_FIRST, FLAG_FAIL_PERCENT, FLAG_RETRY_AFTER,
           FLAG_DELAY, FLAG_HEADERS, FLAG_JSON)},

    {ROW("status", "[SUBSCRIPTION]", "Show backlogs, and what limits each"), .heading = "Delivery",
     .details = "Subscriptions with a backlog come first. For one, it also says why it is slow, "
                "what to do, and how its endpoint last failed.",
     CLIENT(status_run), TAKES(FLAG_WATCH, FLAG_INTERVAL)},
    {ROW("attempts", "SUBSCRIPTION", "List recent POSTs, newest first"),
     .details = "The subscription must have been given --keep-attempts.",
     CLIENT(status_attempts), TAKES(FLAG_OF_MESSAGE, FLAG_LIMIT)},
    {ROW("pause", "SUBSCRIPTION", "Stop delivery, and keep the messages"), CLIENT(control_pause)},
    {ROW("resume", "SUBSCRIPTION", "Restart delivery"), CLIENT(control_resume)},
    {ROW("seek", "SUBSCRIPTION", "Replay messages, or skip them"),
     .details = "Messages from before the time count as acknowledged. Those since are sent again, "
                "if they were retained.",
     .example = "billing --time 2h",
     CLIENT(control_seek), TAKES(FLAG_TIME, FLAG_SNAPSHOT, FLAG_YES), .is_long_job = true},
    {ROW("dead-letters", "SUBSCRIPTION", "List the messages that it gave up on, and why"),
     .details = "They are read from the dead-letter topic's subscription, and stay there.",
     CLIENT(backlog_dead_letters), TAKES(FLAG_SOURCE, FLAG_LIMIT)},
    {ROW("redrive", "SUBSCRIPTION", "Send its dead letters back to it"),
     .example = "billing --message-filter 'attributes.type = \"paid\"'",
     CLIENT(control_redrive), TAKES(FLAG_REDRIVE_FILTER, FLAG_MESSAGE_IDS, FLAG_SOURCE),
     .is_long_job = true},
    {ROW("rotate-secret", "SUBSCRIPTION", "Give it a new webhook secret, and print that"),
     CLIENT(control_rotate_secret), TAKES(FLAG_OVERLAP)},

    {ROW("completion", "bash|zsh|fish", "Print a shell's completion script"), .heading = "The shell",
     .example = "bash > ~/.local/share/bash-completion/completions/penstock",
     .run = completion_print_script},
    {ROW("manual", NULL, "Print the man page"), .example = "| man -l -", .run = print_manual},
    {ROW("complete", "WORD...", NULL), .run = completion_suggest},
    {0},
};
/* clang-format on */
