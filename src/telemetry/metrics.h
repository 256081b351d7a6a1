/* metrics.h - every metric, declared once. docs/metrics.md is checked against what this yields. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A metric of a topic or subscription has the labels that name it, and then those of its row.
 * One whose name ends in _seconds or _seconds_total is given in microseconds.
 *
 *    constant, name, type, up to two labels, help */
/* clang-format off */
#define METRICS(X) \
    X(PUBLISH_REQUESTS, "penstock_topic_publish_requests_total", COUNTER, "code", NULL, \
      "Publish calls and ingress requests.") \
    X(MESSAGE_SIZE, "penstock_topic_message_size_bytes", SIZES, NULL, NULL, \
      "Sizes of the messages whose publish succeeded.") \
    X(PUSH_REQUESTS, "penstock_subscription_push_requests_total", COUNTER, \
      "response_class", "response_code", "POSTs that have ended.") \
    X(PUSH_LATENCY, "penstock_subscription_push_latency_seconds", LATENCIES, NULL, NULL, \
      "Time from the start of a POST to its end.") \
    X(DELIVERY_LATENCY, "penstock_subscription_delivery_latency_seconds", AGES, NULL, NULL, \
      "Time from a publish to its acked POST, or to its first pull.") \
    X(SENT, "penstock_subscription_sent_messages_total", COUNTER, NULL, NULL, \
      "Messages pushed or pulled, retries included.") \
    X(PULL_REQUESTS, "penstock_subscription_pull_requests_total", COUNTER, "code", NULL, \
      "Pull calls, and StreamingPull calls that have ended.") \
    X(INFO, "penstock_subscription_info", GAUGE, "topic", "type", \
      "Always 1: the topic, and whether it is push or pull.") \
    X(BACKLOG, "penstock_subscription_backlog_messages", GAUGE, NULL, NULL, \
      "Messages that are not yet acked.") \
    X(BACKLOG_BYTES, "penstock_subscription_backlog_bytes", GAUGE, NULL, NULL, \
      "Size of those messages.") \
    X(OLDEST_AGE, "penstock_subscription_oldest_message_age_seconds", GAUGE, NULL, NULL, \
      "Time since the oldest of them was published.") \
    X(RETENTION, "penstock_subscription_retention_seconds", GAUGE, NULL, NULL, \
      "The age at which a message expires.") \
    X(IN_FLIGHT, "penstock_subscription_in_flight_messages", GAUGE, NULL, NULL, \
      "Messages being pushed, or pulled and not yet acked.") \
    X(WINDOW, "penstock_subscription_window", GAUGE, NULL, NULL, \
      "POSTs that may be in flight now. Absent until there has been one.") \
    X(LIMITED, "penstock_subscription_limited", GAUGE, "reason", NULL, \
      "Always 1: what holds the backlog back. Absent when nothing does.") \
    X(HEALTHY, "penstock_subscription_healthy", GAUGE, NULL, NULL, \
      "0 while messages wait because of a fault, else 1.") \
    X(DEAD_LETTERS_WAITING, "penstock_subscription_dead_letters_waiting", GAUGE, NULL, NULL, \
      "Messages that have yet to reach the dead-letter topic.") \
    X(ACKED, "penstock_subscription_acked_messages_total", COUNTER, NULL, NULL, \
      "Messages acked.") \
    X(FAILED, "penstock_subscription_failed_attempts_total", COUNTER, NULL, NULL, \
      "Failed POSTs, nacks and expired ack deadlines.") \
    X(LAPSED, "penstock_subscription_expired_ack_deadlines_total", COUNTER, NULL, NULL, \
      "Pulled messages that were not acked in time.") \
    X(DEAD_LETTERED, "penstock_subscription_dead_lettered_messages_total", COUNTER, NULL, NULL, \
      "Messages moved to the dead-letter topic.") \
    X(EXPIRED, "penstock_subscription_expired_messages_total", COUNTER, NULL, NULL, \
      "Messages whose retention ended before an ack.") \
    X(API_REQUESTS, "penstock_api_requests_total", COUNTER, "method", "code", \
      "Calls that have ended, over REST, gRPC and ingress.") \
    X(BUILD, "penstock_build_info", GAUGE, "version", NULL, \
      "Always 1: the gateway's version.") \
    X(SCRAPE_COMPLETE, "penstock_scrape_complete", GAUGE, NULL, NULL, \
      "0 if this scrape lacks figures that are kept in Redis, else 1.") \
    X(REDIS_UP, "penstock_redis_up", GAUGE, "server", NULL, \
      "1 if the gateway can use this Redis server, else 0.") \
    X(REDIS_MEMORY, "penstock_redis_memory_used_bytes", GAUGE, "server", NULL, \
      "Memory that the server uses.") \
    X(REDIS_MEMORY_LIMIT, "penstock_redis_memory_limit_bytes", GAUGE, "server", NULL, \
      "The server's maxmemory. Absent if it has none.") \
    X(REDIS_RECONNECTIONS, "penstock_redis_reconnections_total", COUNTER, "server", NULL, \
      "Times that the gateway has had to connect again.") \
    X(DISK_FULL, "penstock_redis_disk_full", GAUGE, NULL, NULL, \
      "1 while publishes are refused because data_dir lacks room, else 0.") \
    X(CPU, "process_cpu_seconds_total", COUNTER, NULL, NULL, \
      "CPU time of the gateway, without Redis.") \
    X(MEMORY, "process_resident_memory_bytes", GAUGE, NULL, NULL, \
      "Resident memory of the gateway, without Redis.")
/* clang-format on */

#define METRIC_CONSTANT(constant, ...) METRIC_##constant,
enum metric {
    METRICS(METRIC_CONSTANT) METRIC_COUNT
};

#define METRIC_MOST_BOUNDS 14

struct metric_type {
    const char *name;
    size_t bound_count; /* a histogram has one more bucket, for all that is greater */
    int64_t bounds[METRIC_MOST_BOUNDS];
};

struct metric_row {
    const char *name, *help;
    const struct metric_type *type;
    const char *labels[2];
};

extern const struct metric_row metric_rows[METRIC_COUNT];

/* The values of a row's labels. A number that is not 0 stands for the second. */
struct metric_labels {
    const char *first, *second;
    int number;
};

#define NO_LABELS ((struct metric_labels){0})
#define LABELS(...) ((struct metric_labels){.first = __VA_ARGS__})

/* A counter's total; or a histogram's sum, and how many values fell in each bucket. */
struct metric_value {
    int64_t total;
    int64_t buckets[METRIC_MOST_BOUNDS + 1];
};
