/* check.h - `penstock check`: says whether a configuration is valid, without touching Redis. */
#pragma once

/* Returns the exit code. NULL checks the defaults. */
int check_command(const char *config_path);
