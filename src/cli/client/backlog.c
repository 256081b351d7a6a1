/* backlog.c - the commands that list waiting messages, and consume none. */
#include <string.h>

#include "cli/client/document.h"
#include "cli/client/handlers.h"

#define SOURCE "/message/attributes/CloudPubSubDeadLetterSource"
#define LONGEST_CELL 60

bool backlog_peek(struct session *session)
{
    static const struct column columns[] = {
        {"ID", "/message/messageId", document_add_text, 0},
        {"PUBLISHED", "/message/publishTime", document_add_time, 0},
        {"STATE", "/state", document_add_words, 0},
        {"FAILURES", "/failedAttempts", document_add_count, 0},
        {"LAST ERROR", "/lastError", document_add_text, LONGEST_CELL},
        {"DATA", "/message/data", document_add_data, LONGEST_CELL},
        {0},
    };
    return session_print_list(session, (struct listing){session->name, ":peek", "/messages"},
                              columns, NULL);
}

static const char *find_dead_letter_topic(struct session *session)
{
    json_object *subscription = session_call(session, "GET", session->name, "", NULL);
    const char *topic = document_text(subscription, "/deadLetterPolicy/deadLetterTopic");
    if (*topic)
        return session_expand(session, arena_text(&session->arena, topic), KIND_TOPIC);
    if (subscription)
        error_set(
            &session->err, STATUS_FAILED_PRECONDITION,
            "%s has no dead-letter topic, so it keeps retrying: see \"penstock peek\", or set "
            "one with \"penstock subscriptions update --dead-letter-topic\"",
            name_id(session->name));
    return NULL;
}

/* The subscription in which this one's dead letters wait. */
static const char *find_holder(struct session *session)
{
    const char *given = arguments_text(session->arguments, FLAG_SOURCE);
    if (given)
        return session_expand(session, given, KIND_SUBSCRIPTION);
    const char *topic = find_dead_letter_topic(session);
    json_object *page = topic ? session_call(session, "GET", topic, "/subscriptions", NULL) : NULL;
    if (!page)
        return NULL;
    json_object *holders = document_at(page, "/subscriptions");
    size_t count = document_length(holders);
    if (count == 1)
        return session_expand(session,
                              arena_text(&session->arena, document_text(page, "/subscriptions/0")),
                              KIND_SUBSCRIPTION);
    if (count == 0)
        error_set(&session->err, STATUS_FAILED_PRECONDITION,
                  "no subscription keeps the dead letters: make one with \"penstock subscriptions "
                  "create NAME --topic %s\"",
                  topic);
    else
        error_set(&session->err, STATUS_FAILED_PRECONDITION,
                  "%s has several subscriptions. Choose with --%s among %s", name_id(topic),
                  flags[FLAG_SOURCE].name, document_join(holders, &session->arena));
    return NULL;
}

/* Several subscriptions may share a dead-letter topic. */
static bool is_own(struct session *session, json_object *peeked)
{
    const char *project = document_text(peeked, SOURCE "SubscriptionProject");
    const char *own_project = strchr(session->name, '/') + 1;
    size_t size = strcspn(own_project, "/");
    return strcmp(document_text(peeked, SOURCE "Subscription"), name_id(session->name)) == 0 &&
           strlen(project) == size && strncmp(project, own_project, size) == 0;
}

bool backlog_dead_letters(struct session *session)
{
    static const struct column columns[] = {
        {"ID", "/message/messageId", document_add_text, 0},
        {"DIED", "/message/publishTime", document_add_time, 0},
        {"ATTEMPTS", SOURCE "DeliveryCount", document_add_count, 0},
        {"REASON", SOURCE "DeliveryErrorMessage", document_add_text, 0},
        {"DATA", "/message/data", document_add_data, LONGEST_CELL},
        {0},
    };
    const char *holder = find_holder(session);
    return holder && session_print_list(session, (struct listing){holder, ":peek", "/messages"},
                                        columns, is_own);
}
