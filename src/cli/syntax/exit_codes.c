#include "cli/syntax/exit_codes.h"

const char *const exit_code_meanings[EXIT_CODE_COUNT] = {
    [EXIT_DONE] = "Success",
    [EXIT_FAILED] = "A bad configuration, a file that cannot be used, or any other failure",
    [EXIT_INVALID] = "Bad usage, a bad setting or a bad message",
    [EXIT_NOT_FOUND] = "No such topic, subscription or snapshot",
    [EXIT_CONFLICT] = "It exists already, or its state does not allow this",
    [EXIT_DENIED] = "No valid token, or no permission",
    [EXIT_UNAVAILABLE] = "The gateway is out of reach, busy or full: try again later",
    [EXIT_CANCELLED] = "Not confirmed, or a publish was interrupted",
};

enum exit_code exit_code_of(enum status status)
{
    switch (status) {
    case STATUS_INVALID_ARGUMENT:
        return EXIT_INVALID;
    case STATUS_NOT_FOUND:
        return EXIT_NOT_FOUND;
    case STATUS_ALREADY_EXISTS:
    case STATUS_FAILED_PRECONDITION:
    case STATUS_ABORTED:
        return EXIT_CONFLICT;
    case STATUS_UNAUTHENTICATED:
    case STATUS_PERMISSION_DENIED:
        return EXIT_DENIED;
    case STATUS_UNAVAILABLE:
    case STATUS_DEADLINE_EXCEEDED:
    case STATUS_RESOURCE_EXHAUSTED:
        return EXIT_UNAVAILABLE;
    case STATUS_CANCELLED:
        return EXIT_CANCELLED;
    default:
        return EXIT_FAILED;
    }
}
