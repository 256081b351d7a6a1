/* scrub.h - keeps the credentials that an endpoint echoes out of what is recorded of its reply. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* Adds one to a list of secrets. */
void scrub_note(struct buffer *secrets, const char *secret);

/* Overwrites with * each secret in `text`, and any piece of one that is 8 bytes or longer, since
 * an echo may be shortened or escaped. With `was_cut`, also the start of one at the very end. */
void scrub_text(char *text, size_t size, bool was_cut, const struct buffer *secrets);
