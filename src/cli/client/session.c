#include "cli/client/session.h"

#include <curl/curl.h>
#include <string.h>

#include "base/check.h"
#include "cli/client/document.h"
#include "cli/terminal/terminal.h"

/* For a gateway that has no project of its own. */
#define FIRST_PROJECT "default"

#define DEFAULT_TIMEOUT MINUTE
#define LARGEST_PAGE 1000

static const char *ask_for_project(struct session *session)
{
    json_object *reply = session_call(session, "GET", "projects", "", NULL);
    if (!reply && session->err.status != STATUS_NOT_FOUND)
        return NULL;
    const char *own = document_text(reply, "/defaultProject");
    json_object *projects = document_at(reply, "/projects");
    size_t count = document_length(projects);
    if (*own || count == 1)
        return arena_text(&session->arena,
                          name_id(*own ? own : document_text(reply, "/projects/0")));
    if (reply && count == 0 && !session->has_token) /* a principal may be shown none */
        return FIRST_PROJECT;
    SESSION_REFUSE(session, "say which project, with --project or PENSTOCK_PROJECT%s%.300s",
                   count > 0 ? ": the gateway has " : "", document_join(projects, &session->arena));
    return NULL;
}

const char *session_project(struct session *session)
{
    if (!session->project && !(session->project = ask_for_project(session)))
        return NULL;
    const char *name = arena_printf(&session->arena, "projects/%s", session->project);
    return name_check_project(name, &session->err) ? name : NULL;
}

const char *session_expand(struct session *session, const char *given, enum kind kind)
{
    const char *name = given;
    if (!strchr(given, '/')) {
        const char *project = session_project(session);
        if (!project)
            return NULL;
        name = arena_printf(&session->arena, "%s/%s/%s", project, kind_collection(kind), given);
    }
    if (!name_check(name, kind, &session->err)) {
        SESSION_REFUSE(session, "\"%.100s\": %s", given, session->err.message);
        return NULL;
    }
    if (!session->project)
        session->project = name_project(name, &session->arena);
    return name;
}

json_object *session_call(struct session *session, const char *verb, const char *name,
                          const char *suffix, const void *request)
{
    return client_call(session->client, verb, name, suffix, request, &session->err);
}

bool session_list(struct session *session, struct listing listing, session_item_fn *each, void *arg)
{
    struct buffer suffix = {0};
    json_object *page = NULL;
    bool goes_on;
    do {
        char *token = curl_easy_escape(NULL, document_text(page, "/nextPageToken"), 0);
        CHECK(token);
        suffix.size = 0;
        buffer_printf(&suffix, "%s%cpageSize=%d&pageToken=%s", listing.suffix,
                      strchr(listing.suffix, '?') ? '&' : '?', LARGEST_PAGE, token);
        curl_free(token);
        page = session_call(session, "GET", listing.name, buffer_text(&suffix), NULL);
        json_object *items = document_at(page, listing.pointer);
        goes_on = true;
        for (size_t i = 0; goes_on && i < document_length(items); i++)
            goes_on = each(arg, json_object_array_get_idx(items, i));
    } while (goes_on && *document_text(page, "/nextPageToken"));
    buffer_clear(&suffix);
    return page != NULL;
}

struct printing {
    struct session *session;
    struct table table;
    uint64_t limit;
    bool (*wanted)(struct session *session, json_object *item);
};

static bool print_item(void *arg, json_object *item)
{
    struct printing *printing = arg;
    if (!printing->wanted || printing->wanted(printing->session, item))
        table_add(&printing->table, item);
    return printing->table.count < printing->limit;
}

bool session_print_list(struct session *session, struct listing listing,
                        const struct column *columns,
                        bool (*wanted)(struct session *session, json_object *item))
{
    struct printing printing = {
        .session = session,
        .table = {.columns = columns, .out = stdout, .as_json = session->wants_json},
        .limit = UINT64_MAX,
        .wanted = wanted,
    };
    bool listed = arguments_number(session->arguments, FLAG_LIMIT, 1, UINT64_MAX, &printing.limit,
                                   &session->err) &&
                  session_list(session, listing, print_item, &printing);
    table_end(&printing.table);
    if (listed && printing.table.count == 0 && !session->wants_json)
        terminal_say(stderr, "There are none in %s.", listing.name);
    return listed;
}

bool session_conclude(struct session *session, json_object *reply, const char *sentence)
{
    if (reply && session->wants_json)
        terminal_say_json(stdout, reply);
    else if (reply)
        terminal_say(stdout, "%s", sentence);
    return reply != NULL;
}

bool session_confirm(struct session *session, const char *consequence)
{
    return arguments_has(session->arguments, FLAG_YES) ||
           terminal_confirm(consequence, &session->err);
}

bool session_open(struct session *session, const struct arguments *arguments, micros timeout)
{
    *session = (struct session){
        .arguments = arguments,
        .project = arguments_text(arguments, FLAG_PROJECT),
        .wants_json = arguments_has(arguments, FLAG_JSON),
    };
    if (!arguments->command->groups[GROUP_CLIENT])
        return true;
    struct remote remote = {.timeout = timeout};
    if (!remote_read(&remote, arguments, &session->arena, &session->err))
        return false;
    session->has_token = remote.token != NULL;
    session->client = client_new(&remote);
    return true;
}

void session_close(struct session *session)
{
    client_free(session->client);
    arena_clear(&session->arena);
}

static bool name_subject(struct session *session)
{
    const char *given = session->arguments->operands[0];
    enum kind kind;
    if (!given || !command_placeholder_kind(session->arguments->command->operands, &kind))
        return true;
    session->name = session_expand(session, given, kind);
    return session->name != NULL;
}

static const char *advise(struct session *session)
{
    switch (session->err.status) {
    case STATUS_UNAUTHENTICATED:
        return "Put a token that the gateway knows in PENSTOCK_TOKEN, or give --token-file.";
    case STATUS_NOT_FOUND:
        return arena_printf(&session->arena,
                            "The project is \"%s\", and --project names another. \"penstock topics "
                            "list\" and \"penstock subscriptions list\" show what it has.",
                            session->project ? session->project : "");
    default:
        return session->client ? client_advice(session->client) : NULL;
    }
}

enum exit_code session_run(const struct arguments *arguments)
{
    struct session session;
    micros timeout = arguments->command->is_long_job ? 0 : DEFAULT_TIMEOUT;
    bool succeeded = session_open(&session, arguments, timeout) && name_subject(&session) &&
                     arguments->command->run(&session) && terminal_flush(&session.err);
    if (!succeeded) {
        const char *advice = advise(&session);
        fflush(stdout);
        terminal_say(stderr, "penstock: %s", session.err.message);
        if (session.outcome)
            terminal_say(stderr, "%s", session.outcome);
        if (advice)
            terminal_say(stderr, "%s", advice);
    }
    session_close(&session);
    return succeeded ? EXIT_DONE : exit_code_of(session.err.status);
}
