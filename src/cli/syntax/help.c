#include "cli/syntax/help.h"

#include <string.h>

#define WIDTH 80
#define COMMAND_COLUMN 26
#define FLAG_COLUMN 32

const char *help_synopsis(const struct command *command, struct arena *arena)
{
    const char *text = command->name;
    if (command->operands)
        text = arena_printf(arena, "%s %s", text, command->operands);
    if (command->required)
        text = arena_printf(arena, "%s %s", text, help_flag_form(command->required, arena));
    return text;
}

const char *help_flag_form(enum flag flag, struct arena *arena)
{
    const struct flag_syntax *syntax = &flags[flag];
    const char *letter = syntax->letter ? arena_printf(arena, "-%c, ", syntax->letter) : "";
    return arena_printf(arena, "%s--%s%s%s", letter, syntax->name, syntax->value ? " " : "",
                        syntax->value ? syntax->value : "");
}

const char *help_flag_text(enum flag flag, struct arena *arena)
{
    const struct flag_syntax *syntax = &flags[flag];
    if (syntax->fallback)
        return arena_printf(arena, "%s (default %s)", syntax->help, syntax->fallback);
    if (syntax->variable)
        return arena_printf(arena, "%s (also $%s)", syntax->help, syntax->variable);
    return syntax->help;
}

/* The cursor is at `indent` already. */
static void print_wrapped(const char *text, int indent, FILE *out)
{
    size_t room = (size_t)(WIDTH - indent);
    const char *space;
    while (strlen(text) > room && (space = memrchr(text, ' ', room + 1))) {
        fprintf(out, "%.*s\n%*s", (int)(space - text), text, indent, "");
        text = space + 1;
    }
    fprintf(out, "%s\n", text);
}

static void print_entry(const char *term, const char *text, int column, FILE *out)
{
    int used = fprintf(out, "  %s", term);
    if (used + 2 > column)
        fprintf(out, "\n%*s", column, "");
    else
        fprintf(out, "%*s", column - used, "");
    print_wrapped(text, column, out);
}

static void print_group(const struct command *command, enum flag_group group, struct arena *arena,
                        FILE *out)
{
    size_t printed = 0;
    for (enum flag flag = FLAG_NONE + 1; flag < FLAG_COUNT; flag++) {
        if (!command_lists(command, flag, group))
            continue;
        if (printed++ == 0)
            fprintf(out, "\n%s:\n", flag_group_titles[group]);
        print_entry(help_flag_form(flag, arena), help_flag_text(flag, arena), FLAG_COLUMN, out);
    }
}

static void print_command(const struct command *command, FILE *out)
{
    struct arena arena = {0};
    fprintf(out, "Usage: penstock %s [OPTIONS]\n\n", help_synopsis(command, &arena));
    if (command->summary)
        fprintf(out, "%s.\n", command->summary);
    if (command->details) {
        fputs("\n", out);
        print_wrapped(command->details, 0, out);
    }
    if (command->example)
        fprintf(out, "\nExample:\n  penstock %s %s\n", command->name, command->example);
    for (enum flag_group group = GROUP_NONE; group < GROUP_COUNT; group++)
        print_group(command, group, &arena, out);
    arena_clear(&arena);
}

void help_print(const struct arguments *arguments, FILE *out)
{
    const char *collection = arguments->collection;
    if (arguments->command) {
        print_command(arguments->command, out);
        return;
    }
    if (collection)
        fprintf(out, "Usage: penstock %s COMMAND [OPTIONS]\n\n", collection);
    else
        fputs("Usage: penstock COMMAND [OPTIONS]\n\nPenstock is " HELP_TAGLINE ".\n", out);
    for (const struct command *each = arguments->commands; each->name; each++) {
        if (each->heading && !collection)
            fprintf(out, "\n%s:\n", each->heading);
        if (each->summary && (!collection || command_is_in(each, collection)))
            print_entry(each->name, each->summary, COMMAND_COLUMN, out);
    }
    fputs("\n\"penstock COMMAND --help\" says more, and \"penstock --version\" which this is.\n",
          out);
}
