/* json_syntax.h - whether text is one JSON value, by RFC 8259.
 *
 * It builds nothing. json-c's tree cost more than all the rest of a publish, and json-c lets NaN
 * and single quotes through, which a subscriber's parser would refuse. */
#pragma once

#include "base/error.h"

/* `text` ends with a NUL, and is known to be UTF-8. An error says at which byte it goes wrong. */
bool json_syntax_check(const char *text, struct error *err);
