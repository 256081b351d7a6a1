/* json_syntax.h - whether text is one JSON value, by RFC 8259.
 *
 * It judges a payload, which is for a subscriber's parser and not ours, and builds nothing. Both
 * json-c and model/json_parse.h let NaN through; and the latter, being for the API's requests,
 * refuses valid JSON that is deep or large, or repeats a key. */
#pragma once

#include "base/error.h"

/* `text` ends with a NUL, and is known to be UTF-8. An error says at which byte it goes wrong. */
bool json_syntax_check(const char *text, struct error *err);
