/* options.h - what the command line gives the gateway's commands, `serve` and `check`. */
#pragma once

#include "config/config.h"

struct options {
    const char *config_path;               /* or NULL */
    const struct emulator_flags *emulator; /* NULL without --emulator */
};
