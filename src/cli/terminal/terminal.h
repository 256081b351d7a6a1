/* terminal.h - talking to the person, or the script, that ran the command.
 *
 * Results go to standard output and all else to standard error. Every line is made printable. */
#pragma once

#include <json-c/json.h>
#include <stdio.h>

#include "base/error.h"

/* Each prints one line. */
void terminal_say(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);
void terminal_say_bytes(FILE *out, const char *prefix, const void *data, size_t size);
void terminal_say_json(FILE *out, json_object *value);

/* Prints an object as YAML. */
void terminal_describe(FILE *out, json_object *object);

/* False unless standard output has taken all that it was given. */
bool terminal_flush(struct error *err);

/* Rewrites one line of standard error, if that is a terminal. "" erases it. */
void terminal_progress(const char *text);

/* Replaces what the screen shows by as much of `text`, which is printable lines, as fits. */
void terminal_redraw(const char *text);

/* States the consequence and asks whether to go on. With nobody to ask, it refuses. */
bool terminal_confirm(const char *consequence, struct error *err);

/* "" or "s". */
const char *terminal_plural(uint64_t count);
