/* help.h - what --help prints. */
#pragma once

#include <stdio.h>

#include "cli/syntax/arguments.h"

#define HELP_TAGLINE "a push-delivery gateway with Google Cloud Pub/Sub's API"

/* Describes the command that `arguments` name, or their collection, or else the program. */
void help_print(const struct arguments *arguments, FILE *out);

/* "publish TOPIC [MESSAGE]" */
const char *help_synopsis(const struct command *command, struct arena *arena);

/* "-c, --config FILE" */
const char *help_flag_form(enum flag flag, struct arena *arena);

/* Its help, with its fallback and its variable. */
const char *help_flag_text(enum flag flag, struct arena *arena);
