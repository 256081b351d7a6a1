#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

#define ROW(name, grpc, http) [grpc] = {#name, http},
static const struct {
    const char *name;
    int http_code;
} statuses[] = {STATUS_CODES(ROW)};

bool error_set(struct error *err, enum status status, const char *format, ...)
{
    struct error made = {.status = status};
    va_list args;
    va_start(args, format);
    (void)vsnprintf(made.message, sizeof made.message, format, args);
    va_end(args);
    *err = made;
    return false;
}

const char *status_name(enum status status)
{
    return statuses[status].name;
}

int status_http_code(enum status status)
{
    return statuses[status].http_code;
}
