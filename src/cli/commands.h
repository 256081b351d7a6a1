/* commands.h - every command, declared once for parsing, --help, completion and the man page. */
#pragma once

#include "cli/syntax/command.h"

extern const struct command commands[];
