#include "cli/terminal/terminal.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/check.h"
#include "cli/terminal/printable.h"

#define CURSOR_HOME "\033[H"
#define ERASE_LINE "\033[K"
#define ERASE_BELOW "\033[J"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

static void send_line(FILE *out, struct buffer *line)
{
    buffer_add_text(line, "\n");
    fwrite(line->data, 1, line->size, out);
    buffer_clear(line);
}

void terminal_say_bytes(FILE *out, const char *prefix, const void *data, size_t size)
{
    struct buffer line = {0};
    printable_add_text(&line, prefix);
    printable_add(&line, data, size);
    send_line(out, &line);
}

void terminal_say(FILE *out, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    CHECK(vasprintf(&text, format, args) >= 0);
    va_end(args);
    terminal_say_bytes(out, text, NULL, 0);
    free(text);
}

static void add_json(struct buffer *line, json_object *value)
{
    printable_add_json(line, json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE));
}

void terminal_say_json(FILE *out, json_object *value)
{
    struct buffer line = {0};
    add_json(&line, value);
    send_line(out, &line);
}

/* Whether YAML would read it back as it is, with no quotes. */
static bool is_plain(const char *text)
{
    const char *at = text;
    while (isalnum((unsigned char)*at) || (*at && strchr("_-./:@%+~", *at)))
        at++;
    return !*at && isalnum((unsigned char)*text) && at[-1] != ':';
}

static void describe_members(FILE *out, json_object *object, int indent)
{
    json_object_iter member;
    json_object_object_foreachC(object, member)
    {
        struct buffer line = {0};
        bool has_members = json_object_is_type(member.val, json_type_object) &&
                           json_object_object_length(member.val) > 0;
        buffer_printf(&line, "%*s", indent, "");
        printable_add_text(&line, member.key);
        buffer_add_text(&line, has_members ? ":" : ": ");
        if (json_object_is_type(member.val, json_type_string) &&
            is_plain(json_object_get_string(member.val)))
            buffer_add_text(&line, json_object_get_string(member.val));
        else if (!has_members)
            add_json(&line, member.val);
        send_line(out, &line);
        if (has_members)
            describe_members(out, member.val, indent + 2);
    }
}

void terminal_describe(FILE *out, json_object *object)
{
    describe_members(out, object, 0);
}

bool terminal_flush(struct error *err)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           error_set(err, STATUS_INTERNAL, "cannot write the output: %s", strerror(errno));
}

void terminal_progress(const char *text)
{
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r%s" ERASE_LINE, text);
}

void terminal_redraw(const char *text)
{
    struct winsize screen = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen);
    size_t room = screen.ws_row > 2 ? screen.ws_row - 2U : SIZE_MAX;
    size_t count = 0;
    struct buffer frame = {0};
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        /* A row is cut at the edge to keep the table's shape; a sentence must be read whole. */
        bool is_row = memmem(text, (size_t)(end - text), "  ", 2);
        if (count++ < room)
            buffer_printf(&frame, ERASE_LINE "%s%.*s" WRAP_ON "\n", is_row ? WRAP_OFF : "",
                          (int)(end - text), text);
    }
    if (count > room)
        buffer_printf(&frame, ERASE_LINE "and %zu more lines\n", count - room);
    printf(CURSOR_HOME "%s" ERASE_BELOW, buffer_text(&frame));
    buffer_clear(&frame);
}

bool terminal_confirm(const char *consequence, struct error *err)
{
    terminal_say(stderr, "%s", consequence);
    if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
        return error_set(err, STATUS_CANCELLED,
                         "there is no terminal to confirm this on: give --yes to go ahead");
    fputs("Go ahead? [y/N] ", stderr);
    char answer[80] = "";
    if (fgets(answer, sizeof answer, stdin))
        answer[strcspn(answer, "\r\n")] = '\0';
    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0 ||
           error_set(err, STATUS_CANCELLED, "nothing was changed");
}

const char *terminal_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
