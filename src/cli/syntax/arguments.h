/* arguments.h - a command line, read against the tables of commands and flags. */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "cli/syntax/command.h"

struct given_flag {
    enum flag flag;
    const char *value; /* "" for a switch */
};

/* It borrows the words and the table. Its arrays live in the arena that read it. */
struct arguments {
    const struct command *commands;
    const struct command *command; /* NULL if the words name none */
    const char *collection;        /* the first word, if verbs follow it */
    char **operands;               /* ends with NULL */
    size_t operand_count;
    struct given_flag *given; /* in order; ends with FLAG_NONE */
    enum flag unfinished;     /* the last word, if it is a flag that lacks its value */
};

/* Fails on a word that means nothing. `out` then holds what came before it. */
bool arguments_read(struct arguments *out, const struct command *commands, int argc, char **argv,
                    struct arena *arena, struct error *err);

/* Whether the command has all that it needs and no more. */
bool arguments_check(const struct arguments *arguments, struct error *err);

bool arguments_has(const struct arguments *arguments, enum flag flag);

/* The last value given, or its variable's, or its fallback, or NULL. */
const char *arguments_text(const struct arguments *arguments, enum flag flag);

/* Both leave *out as it is if the flag has no value. */
bool arguments_number(const struct arguments *arguments, enum flag flag, uint64_t least,
                      uint64_t most, uint64_t *out, struct error *err);
bool arguments_duration(const struct arguments *arguments, enum flag flag, micros *out,
                        struct error *err);
