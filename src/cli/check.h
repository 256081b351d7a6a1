/* check.h - `penstock check`: says whether a configuration is valid, without touching Redis. */
#pragma once

#include "cli/options.h"

/* Returns the exit code. With no file it checks the defaults. */
int check_command(const struct options *options);
