/* status.c - how subscriptions are doing, and what their endpoints have answered. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/check.h"
#include "base/text.h"
#include "cli/client/document.h"
#include "cli/client/handlers.h"
#include "cli/terminal/terminal.h"

#define LONGEST_REPLY 80

static void add_limit(struct buffer *out, json_object *limit)
{
    if (strcmp(document_text(limit, ""), "NOTHING_TO_SEND") != 0)
        document_add_words(out, limit);
}

static void add_answer(struct buffer *out, json_object *attempt)
{
    if (document_at(attempt, "/status"))
        buffer_printf(out, "HTTP %s", document_text(attempt, "/status"));
    else
        document_add_text(out, document_at(attempt, "/error"));
}

static const struct column status_columns[] = {
    {"SUBSCRIPTION", "/subscription", document_add_id, 0},
    {"BACKLOG", "/backlog", document_add_count, 0},
    {"OLDEST", "/oldestAge", document_add_span, 0},
    {"IN FLIGHT", "/inFlight", document_add_count, 0},
    {"WINDOW", "/window", document_add_text, 0},
    {"LATENCY", "/latency", document_add_span, 0},
    {"ACKED", "/acked", document_add_count, 0},
    {"FAILED", "/failed", document_add_count, 0},
    {"DEAD", "/deadLettered", document_add_count, 0},
    {"LIMITED BY", "/limitedBy", add_limit, 0},
    {0},
};

static const struct column attempt_columns[] = {
    {"TIME", "/time", document_add_time, 0},
    {"MESSAGE", "/messageId", document_add_text, 0},
    {"ATTEMPT", "/deliveryAttempt", document_add_count, 0},
    {"ANSWER", "", add_answer, 0},
    {"TOOK", "/latency", document_add_span, 0},
    {"RESULT", "/result", document_add_words, 0},
    {"REPLY", "/reply", document_add_text, LONGEST_REPLY},
    {0},
};

static void print_failures(FILE *out, json_object *failures)
{
    struct table table = {.columns = attempt_columns, .out = out};
    if (failures)
        fputs("\nRecent failures:\n", out);
    for (size_t i = 0; i < document_length(failures); i++)
        table_add(&table, json_object_array_get_idx(failures, i));
    table_end(&table);
}

static void explain(FILE *out, json_object *status)
{
    struct table table = {.columns = status_columns, .out = out};
    table_add(&table, status);
    table_end(&table);
    fputs("\n", out);
    terminal_say(out, "%s", document_text(status, "/summary"));
    if (document_at(status, "/advice"))
        terminal_say(out, "%s", document_text(status, "/advice"));
    if (document_at(status, "/nextAttemptTime"))
        terminal_say(out, "The next attempt is at %s.", document_text(status, "/nextAttemptTime"));
    if (document_at(status, "/expired"))
        terminal_say(out, "Messages dropped when their retention ended: %s.",
                     document_text(status, "/expired"));
    if (document_at(status, "/deadLettered"))
        terminal_say(out, "\"penstock dead-letters %s\" lists its dead letters.",
                     name_id(document_text(status, "/subscription")));
    print_failures(out, document_at(status, "/recentFailures"));
}

static bool print_one(struct session *session, const char *name, FILE *out)
{
    json_object *status = session_call(session, "GET", name, ":status", NULL);
    if (status)
        (session->wants_json ? terminal_say_json : explain)(out, status);
    return status != NULL;
}

static bool keep(void *all, json_object *status)
{
    CHECK(json_object_array_add(all, json_object_get(status)) == 0);
    return true;
}

/* An endpoint whose messages all become dead letters has no backlog, but it has advice. */
static bool needs_attention(json_object *status)
{
    return document_number(status, "/backlog") > 0 || document_at(status, "/advice");
}

static void print_advice(FILE *out, json_object *all)
{
    const char *gap = "\n";
    for (size_t i = 0; i < document_length(all); i++) {
        json_object *status = json_object_array_get_idx(all, i);
        if (!document_at(status, "/advice"))
            continue;
        fputs(gap, out);
        gap = "";
        terminal_say(out, "%s: %s", name_id(document_text(status, "/subscription")),
                     document_text(status, "/advice"));
    }
}

static bool print_all(struct session *session, const char *project, FILE *out)
{
    json_object *all = json_object_new_array();
    struct listing listing = {project, "/subscriptions:status", "/statuses"};
    bool listed = session_list(session, listing, keep, all);

    /* Those that need attention come first, to be on a screen that cannot hold them all. */
    struct table table = {.columns = status_columns, .out = out, .as_json = session->wants_json};
    for (int pass = 0; listed && pass < 2; pass++) {
        for (size_t i = 0; i < document_length(all); i++) {
            json_object *status = json_object_array_get_idx(all, i);
            if (needs_attention(status) == (pass == 0))
                table_add(&table, status);
        }
    }
    table_end(&table);
    if (listed && !session->wants_json)
        print_advice(out, all);
    if (listed && table.count == 0 && !session->wants_json)
        terminal_say(out, "There are no subscriptions in %s.", project);
    json_object_put(all);
    return listed;
}

typedef bool print_fn(struct session *session, const char *name, FILE *out);

/* Once it has reached the gateway, it outlasts an outage: that is when people watch. */
static bool watch(struct session *session, print_fn *print, const char *name, micros interval)
{
    bool redraws = isatty(STDOUT_FILENO) && !session->wants_json;
    for (bool is_first = true;; is_first = false) {
        char *frame;
        size_t size;
        FILE *out = open_memstream(&frame, &size);
        CHECK(out);
        bool printed = print(session, name, out);
        bool goes_on =
            printed || (!is_first && exit_code_of(session->err.status) == EXIT_UNAVAILABLE);
        if (goes_on && !printed)
            terminal_say(redraws ? out : stderr, "penstock: %s", session->err.message);
        CHECK(fclose(out) == 0);
        if (goes_on && redraws)
            terminal_redraw(frame);
        else if (printed)
            printf("%s%s", is_first || session->wants_json ? "" : "\n", frame);
        free(frame);
        if (!goes_on || !terminal_flush(&session->err))
            return false;
        nanosleep(&(struct timespec){interval / SECOND, interval % SECOND * 1000}, NULL);
    }
}

bool status_run(struct session *session)
{
    const struct arguments *arguments = session->arguments;
    bool watches = arguments_has(arguments, FLAG_WATCH);
    micros interval = 0;
    if (!watches && arguments_has(arguments, FLAG_INTERVAL))
        return SESSION_REFUSE(session, "--interval needs --watch");
    if (!arguments_duration(arguments, FLAG_INTERVAL, &interval, &session->err))
        return false;
    print_fn *print = session->name ? print_one : print_all;
    const char *name = session->name ? session->name : session_project(session);
    return name && (watches ? watch(session, print, name, interval) : print(session, name, stdout));
}

bool status_attempts(struct session *session)
{
    struct listing listing = {session->name, ":attempts", "/attempts"};
    uint64_t id = 0;
    if (!arguments_number(session->arguments, FLAG_OF_MESSAGE, 1, UINT64_MAX, &id, &session->err))
        return false;
    if (id)
        listing.suffix = arena_printf(&session->arena, ":attempts?messageId=%s",
                                      text_decimal(id, &session->arena));
    return session_print_list(session, listing, attempt_columns, NULL);
}
