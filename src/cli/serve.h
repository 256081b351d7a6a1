/* serve.h - `penstock serve`: the process's life, on its main thread.
 *
 * It starts Redis and the workers, applies the configuration, deals connections to the workers and
 * answers signals. It may block on the disk, which no worker does. */
#pragma once

#include "cli/options.h"

/* Returns the exit code. */
int serve_command(const struct options *options);
