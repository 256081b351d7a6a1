/* manual.h - the man page, which man/penstock.1 is a copy of. */
#pragma once

#include "cli/syntax/command.h"

void manual_print(const struct command *commands);
