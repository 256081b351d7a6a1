/* log.h - structured logs: one JSON object a line, on standard error.
 *
 * Logging never blocks. A thread of its own does the writing; when that stalls, lines are
 * dropped, and a later line says how many. */
#pragma once

#include <stdint.h>

#include "base/macros.h"

enum log_level {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR,
};

struct log_field {
    const char *name;
    const char *text; /* NULL for a number */
    int64_t number;
};

/* log_info("subscription paused", LOG_TEXT("subscription", name), LOG_NUMBER("backlog", n));
 * The message is a constant; all that varies goes in fields. */
#define LOG_TEXT(name, value) ((struct log_field){name, value, 0})
#define LOG_NUMBER(name, value) ((struct log_field){name, NULL, (int64_t)(value)})

#define LOG_AT(level, message, ...) \
    log_write(level, message, (const struct log_field[]){__VA_ARGS__})
#define log_info(...) LOG_AT(LOG_LEVEL_INFO, __VA_ARGS__, {0})
#define log_warning(...) LOG_AT(LOG_LEVEL_WARNING, __VA_ARGS__, {0})
#define log_error(...) LOG_AT(LOG_LEVEL_ERROR, __VA_ARGS__, {0})

/* `fields` ends with one that has no name. Any thread may call it. */
void log_write(enum log_level level, const char *message, const struct log_field *fields);

void log_set_level(enum log_level level);

/* Waits, for a second at most, until all lines are written. Call it before exiting. */
void log_flush(void);
