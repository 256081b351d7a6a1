#include "cli/syntax/manual.h"

#include <ctype.h>
#include <stdio.h>

#include "cli/syntax/exit_codes.h"
#include "cli/syntax/help.h"

/* A line of text after `markup`, with nothing in it that roff would act on or restyle. */
static void print_line(const char *markup, const char *text)
{
    printf("%s\\&", markup);
    for (; *text; text++) {
        const char *escape = *text == '-'    ? "\\-"
                             : *text == '"'  ? "\\(dq"
                             : *text == '\'' ? "\\(aq"
                             : *text == '\\' ? "\\e"
                                             : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void print_entry(const char *term, const char *text)
{
    print_line(".TP\n.B ", term);
    print_line("", text);
}

static void print_section(const char *title)
{
    fputs(".SH ", stdout);
    for (; *title; title++)
        putchar(toupper((unsigned char)*title));
    putchar('\n');
}

static void print_flag(enum flag flag, struct arena *arena)
{
    print_entry(help_flag_form(flag, arena), help_flag_text(flag, arena));
}

static void print_command(const struct command *command, struct arena *arena)
{
    print_line(".SS ", help_synopsis(command, arena));
    print_line("", arena_printf(arena, "%s.", command->summary));
    if (command->details)
        print_line("", command->details);
    if (command->groups[GROUP_SUBSCRIPTION])
        print_line("It takes all of the\n.B ", "SUBSCRIPTION SETTINGS.");
    if (command->example)
        print_line(".IP\n", arena_printf(arena, "penstock %s %s", command->name, command->example));
    for (enum flag flag = FLAG_NONE + 1; flag < FLAG_COUNT; flag++)
        if (command_lists(command, flag, GROUP_NONE))
            print_flag(flag, arena);
}

void manual_print(const struct command *commands)
{
    struct arena arena = {0};
    puts(".\\\" Made by \"penstock manual\".\n.TH PENSTOCK 1 \"\" Penstock\n.nh\n.ad l");
    print_line(".SH NAME\npenstock \\- ", HELP_TAGLINE);
    puts(".SH SYNOPSIS\n.B penstock\n.I COMMAND\n.RI [ OPTIONS ]");
    print_line(".SH DESCRIPTION\n",
               "Programs publish to topics, and Penstock POSTs each subscription's messages to its "
               "endpoint as fast as that can take them. The serve command runs the gateway. The "
               "commands that call one take the client options below, and a topic, subscription or "
               "snapshot by its ID or its full name.");
    print_flag(FLAG_HELP, &arena);
    print_flag(FLAG_VERSION, &arena);
    for (const struct command *each = commands; each->name; each++) {
        if (each->heading)
            print_section(each->heading);
        if (each->summary)
            print_command(each, &arena);
    }
    for (enum flag_group group = GROUP_NONE + 1; group < GROUP_COUNT; group++) {
        print_section(flag_group_titles[group]);
        for (enum flag flag = FLAG_NONE + 1; flag < FLAG_COUNT; flag++)
            if (flags[flag].group == group)
                print_flag(flag, &arena);
    }
    print_section("Exit status");
    for (int code = 0; code < EXIT_CODE_COUNT; code++)
        print_entry(arena_printf(&arena, "%d", code), exit_code_meanings[code]);
    arena_clear(&arena);
}
