/* serve.h - `penstock serve`: the process's life, on its main thread.
 *
 * It starts Redis and the workers, applies the configuration, deals connections to the workers and
 * answers signals. It may block on the disk, which no worker does. */
#pragma once

/* Returns the exit code. `config_path` may be NULL. */
int serve_command(const char *config_path);
