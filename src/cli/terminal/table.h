/* table.h - JSON objects as aligned rows for people, or one to a line for scripts. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/buffer.h"

#define TABLE_MAX_COLUMNS 12

/* Adds a cell's text, which need not be printable. `value` is NULL if the row lacks it. */
typedef void cell_fn(struct buffer *out, json_object *value);

/* A list of these ends with one that has no heading. */
struct column {
    const char *heading;
    const char *pointer; /* to the value, as in RFC 6901 */
    cell_fn *format;
    size_t longest; /* characters, past which the cell is cut; 0 for no limit */
};

/* Set the first three, and leave the rest zeroed. */
struct table {
    const struct column *columns;
    FILE *out;
    bool as_json;

    size_t count;        /* of rows added */
    struct buffer cells; /* of rows not yet printed, each ending with a NUL */
    size_t widths[TABLE_MAX_COLUMNS];
};

/* A long table is printed as it grows, so its columns may widen part way. */
void table_add(struct table *table, json_object *row);

/* Prints what is left and frees it. A table with no rows prints nothing. */
void table_end(struct table *table);
