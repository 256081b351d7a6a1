/* error.h - why something failed: one of the API's status codes, and a sentence for the user. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

/*    name                 gRPC HTTP */
#define STATUS_CODES(X)            \
    X(OK, 0, 200)                  \
    X(CANCELLED, 1, 499)           \
    X(INVALID_ARGUMENT, 3, 400)    \
    X(DEADLINE_EXCEEDED, 4, 504)   \
    X(NOT_FOUND, 5, 404)           \
    X(ALREADY_EXISTS, 6, 409)      \
    X(PERMISSION_DENIED, 7, 403)   \
    X(RESOURCE_EXHAUSTED, 8, 429)  \
    X(FAILED_PRECONDITION, 9, 400) \
    X(ABORTED, 10, 409)            \
    X(UNIMPLEMENTED, 12, 501)      \
    X(INTERNAL, 13, 500)           \
    X(UNAVAILABLE, 14, 503)        \
    X(UNAUTHENTICATED, 16, 401)

#define STATUS_VALUE(name, grpc, http) STATUS_##name = (grpc),
enum status {
    STATUS_CODES(STATUS_VALUE)
};

/* Functions that can fail return false or NULL and fill one of these. Callbacks get a pointer
 * to one, valid during the call, or NULL on success. */
struct error {
    enum status status;
    char message[512];
};

/* Returns false, so that a failing function can end with `return error_set(...)`.
 * The arguments may include err->message itself. */
bool error_set(struct error *err, enum status status, const char *format, ...) PRINTF_LIKE(3, 4);

#define error_invalid(err, ...) error_set(err, STATUS_INVALID_ARGUMENT, __VA_ARGS__)

const char *status_name(enum status status);
int status_http_code(enum status status);
