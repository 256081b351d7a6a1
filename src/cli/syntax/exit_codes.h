/* exit_codes.h - what the process's exit code tells a script. */
#pragma once

#include "base/error.h"

enum exit_code {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_INVALID,
    EXIT_NOT_FOUND,
    EXIT_CONFLICT,
    EXIT_DENIED,
    EXIT_UNAVAILABLE,
    EXIT_CANCELLED,
    EXIT_CODE_COUNT,
};

extern const char *const exit_code_meanings[EXIT_CODE_COUNT];

enum exit_code exit_code_of(enum status status);
