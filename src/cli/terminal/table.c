#include "cli/terminal/table.h"

#include <string.h>

#include "base/check.h"
#include "cli/terminal/printable.h"
#include "cli/terminal/terminal.h"

#define GAP 2
#define MOST_HELD MIB
#define ELLIPSIS "..."

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += starts_character(*text);
    return width;
}

static void add_cell(struct table *table, size_t index, const char *text, size_t size)
{
    CHECK(index < TABLE_MAX_COLUMNS);
    struct buffer *cells = &table->cells;
    size_t longest = table->columns[index].longest;
    size_t start = cells->size;
    printable_add(cells, size > 0 ? text : "-", MAX(size, 1));
    for (size_t at = start, width = 0; longest > 0 && at < cells->size; at++) {
        if (starts_character(cells->data[at]) && ++width > longest) {
            cells->size = at;
            buffer_add_text(cells, ELLIPSIS);
            break;
        }
    }
    buffer_add(cells, "", 1);
    table->widths[index] = MAX(table->widths[index], width_of(cells->data + start));
}

static void print_held(struct table *table)
{
    size_t index = 0;
    for (size_t at = 0; at < table->cells.size; at += strlen(table->cells.data + at) + 1) {
        const char *cell = table->cells.data + at;
        if (table->columns[index + 1].heading) {
            fprintf(table->out, "%s%*s", cell, (int)(table->widths[index++] - width_of(cell) + GAP),
                    "");
        } else {
            fprintf(table->out, "%s\n", cell);
            index = 0;
        }
    }
    table->cells.size = 0;
}

void table_add(struct table *table, json_object *row)
{
    const struct column *columns = table->columns;
    bool is_first = table->count++ == 0;
    if (table->as_json) {
        terminal_say_json(table->out, row);
        return;
    }
    for (size_t i = 0; is_first && columns[i].heading; i++)
        add_cell(table, i, columns[i].heading, strlen(columns[i].heading));

    struct buffer text = {0};
    for (size_t i = 0; columns[i].heading; i++) {
        json_object *value = NULL;
        json_pointer_get(row, columns[i].pointer, &value);
        text.size = 0;
        columns[i].format(&text, value);
        add_cell(table, i, text.data, text.size);
    }
    buffer_clear(&text);
    if (table->cells.size > MOST_HELD)
        print_held(table);
}

void table_end(struct table *table)
{
    print_held(table);
    buffer_clear(&table->cells);
}
