/* command.h - what a row of the table of commands says. */
#pragma once

#include "cli/syntax/flags.h"
#include "model/names.h"

struct options;
struct session;

/* A table of these ends with a row that has no name. */
struct command {
    const char *name;     /* one word, or a collection and a verb */
    const char *operands; /* placeholders, as in "TOPIC [MESSAGE]"; a last "..." repeats */
    const char *summary;  /* NULL hides the command */
    const char *details, *example;
    const char *heading; /* in lists, of the commands from this one on */

    const enum flag *flags; /* ends with FLAG_NONE */
    bool groups[GROUP_COUNT];
    enum flag required;

    /* One of these. The gateway's commands return their exit code. */
    int (*run_gateway)(const struct options *options);
    bool (*run)(struct session *session);
    enum kind kind;   /* that a collection's command works on */
    bool is_long_job; /* its call takes as long as the backlog needs */
};

bool command_takes(const struct command *command, enum flag flag);

/* Whether the flag belongs under that group's title, where the command's flags are listed. */
bool command_lists(const struct command *command, enum flag flag, enum flag_group group);

/* Whether the command is a verb of `collection`, such as "topics". */
bool command_is_in(const struct command *command, const char *collection);

/* Whether the placeholder that `text` starts with stands for a resource, and of which kind. */
bool command_placeholder_kind(const char *text, enum kind *kind);
