#include "base/check.h"

#include <stdio.h>
#include <stdlib.h>

void check_failed(const char *condition, const char *file, int line)
{
    (void)fprintf(stderr, "penstock: %s:%d: check failed: %s\n", file, line, condition);
    abort();
}
