/* session.h - one run of a client command: its arguments, its gateway and its project.
 *
 * A function that fails returns false or NULL, and leaves the reason in session->err. */
#pragma once

#include "cli/client/client.h"
#include "cli/syntax/exit_codes.h"
#include "cli/terminal/table.h"

struct session {
    const struct arguments *arguments;
    struct arena arena;
    struct client *client; /* NULL for a command that calls no gateway */
    const char *project;   /* its ID, once known */
    const char *name;      /* in full, of the resource that the first operand names, or NULL */
    bool wants_json, has_token;

    struct error err;
    const char *outcome; /* what a command that failed part way did and did not do */
};

/* Runs the command, and reports its failure with what to do next. */
enum exit_code session_run(const struct arguments *arguments);

/* For a caller that reports nothing. Close it whether or not it opened. `timeout` is for each
 * call, unless a flag sets another; 0 is none. */
bool session_open(struct session *session, const struct arguments *arguments, micros timeout);
void session_close(struct session *session);

/* Sets session->err to bad usage, and returns false. */
#define SESSION_REFUSE(session, ...) \
    error_set(&(session)->err, STATUS_INVALID_ARGUMENT, __VA_ARGS__)

/* "projects/ID". Unless the user has said which, the gateway is asked. */
const char *session_project(struct session *session);

/* The full name for an ID or a full name, checked. */
const char *session_expand(struct session *session, const char *given, enum kind kind);

/* As client_call(). */
json_object *session_call(struct session *session, const char *verb, const char *name,
                          const char *suffix, const void *request);

/* Returns whether to go on. It makes no calls, and retains `item` if it needs it later. */
typedef bool session_item_fn(void *arg, json_object *item);

struct listing {
    const char *name, *suffix; /* of the call; the suffix may have a query */
    const char *pointer;       /* to the items of a page */
};

/* Follows a list from page to page. */
bool session_list(struct session *session, struct listing listing, session_item_fn *each,
                  void *arg);

/* Prints as many items as --limit allows, of those that `wanted` accepts if it is not NULL. */
bool session_print_list(struct session *session, struct listing listing,
                        const struct column *columns,
                        bool (*wanted)(struct session *session, json_object *item));

/* Prints the reply for a script, or the sentence for a person. False if `reply` is NULL. */
bool session_conclude(struct session *session, json_object *reply, const char *sentence);

/* True with --yes; otherwise as terminal_confirm(). */
bool session_confirm(struct session *session, const char *consequence);
