/* remote.h - which gateway the flags and the environment name, and how to prove who is calling. */
#pragma once

#include "cli/syntax/arguments.h"

struct remote {
    const char *url;     /* with its scheme, and no final slash */
    const char *token;   /* or NULL */
    const char *ca_file; /* or NULL */
    micros timeout;      /* of a call; 0 for none */
};

/* Sets what is given, and leaves the rest of `out` alone. Refuses to let a token go in clear beyond
 * loopback, unless a flag says to. */
bool remote_read(struct remote *out, const struct arguments *arguments, struct arena *arena,
                 struct error *err);
