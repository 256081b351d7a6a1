/* resources.c - the verbs of topics, subscriptions and snapshots. */
#include <inttypes.h>

#include "cli/client/document.h"
#include "cli/client/handlers.h"
#include "cli/client/settings.h"
#include "cli/terminal/terminal.h"
#include "model/fields.h"
#include "model/requests.pb-c.h"
#include "model/wire.h"

static void add_endpoint(struct buffer *out, json_object *url)
{
    buffer_add_text(out, url ? json_object_get_string(url) : "(pull)");
}

static const struct column topic_columns[] = {
    {"TOPIC", "/name", document_add_id, 0},
    {"RETENTION", "/messageRetentionDuration", document_add_span, 0},
    {"LABELS", "/labels", document_add_pairs, 0},
    {0},
};

static const struct column subscription_columns[] = {
    {"SUBSCRIPTION", "/name", document_add_id, 0},
    {"TOPIC", "/topic", document_add_id, 0},
    {"DEAD-LETTER TOPIC", "/deadLetterPolicy/deadLetterTopic", document_add_id, 0},
    {"ENDPOINT", "/pushConfig/pushEndpoint", add_endpoint, 0},
    {0},
};

static const struct column snapshot_columns[] = {
    {"SNAPSHOT", "/name", document_add_id, 0},
    {"TOPIC", "/topic", document_add_id, 0},
    {"EXPIRES", "/expireTime", document_add_time, 0},
    {0},
};

static const struct collection {
    const ProtobufCMessageDescriptor *creation, *update;
    const struct column *columns;
    const char *loss; /* what goes with one that is deleted */
} collections[] = {
    [KIND_TOPIC] = {&topic__descriptor, &update_topic_request__descriptor, topic_columns,
                    "the messages that it retains. Its subscriptions will get no new ones"},
    [KIND_SUBSCRIPTION] = {&subscription__descriptor, &update_subscription_request__descriptor,
                           subscription_columns, "the messages that it is owed"},
    [KIND_SNAPSHOT] = {&create_snapshot_request__descriptor, NULL, snapshot_columns,
                       "the messages that only it keeps"},
};

static const struct collection *collection_of(const struct session *session)
{
    return &collections[session->arguments->command->kind];
}

static bool change(struct session *session, const char *verb, const char *suffix,
                   const void *request, const char *done)
{
    json_object *reply = session_call(session, verb, session->name, suffix, request);
    if (!reply)
        settings_blame_flag(session);
    return session_conclude(session, reply,
                            arena_printf(&session->arena, "%s %s.", done, session->name));
}

bool resources_create(struct session *session)
{
    ProtobufCMessage *request = wire_new(collection_of(session)->creation, &session->arena);
    return settings_apply(session, request, NULL) && change(session, "PUT", "", request, "Created");
}

bool resources_update(struct session *session)
{
    const struct collection *collection = collection_of(session);
    ProtobufCMessage *resource = wire_new(collection->creation, &session->arena);
    FieldMask mask = FIELD_MASK__INIT;
    if (!settings_keep_labels(session, resource) || !settings_apply(session, resource, &mask))
        return false;
    if (mask.n_paths == 0)
        return SESSION_REFUSE(session, "give a setting to change: --help lists them");

    ProtobufCMessage *request = wire_new(collection->update, &session->arena);
    *(void **)FIELD_VALUE(request, &collection->update->fields[0]) = resource;
    *(void **)FIELD_VALUE(request, &collection->update->fields[1]) = &mask;
    return change(session, "PATCH", "", request, "Updated");
}

bool resources_list(struct session *session)
{
    const char *project = session_project(session);
    const char *part =
        arena_printf(&session->arena, "/%s", kind_collection(session->arguments->command->kind));
    return project && session_print_list(session, (struct listing){project, part, part},
                                         collection_of(session)->columns, NULL);
}

bool resources_describe(struct session *session)
{
    json_object *resource = session_call(session, "GET", session->name, "", NULL);
    if (resource)
        (session->wants_json ? terminal_say_json : terminal_describe)(stdout, resource);
    return resource != NULL;
}

/* It looks first, so as not to ask about what does not exist. Looking may be denied, and deleting
 * allowed. */
static bool confirm_loss(struct session *session, const char *action)
{
    if (arguments_has(session->arguments, FLAG_YES))
        return true;
    bool has_backlog = session->arguments->command->kind == KIND_SUBSCRIPTION;
    json_object *found =
        session_call(session, "GET", session->name, has_backlog ? ":status" : "", NULL);
    if (!found && session->err.status != STATUS_PERMISSION_DENIED)
        return false;
    const char *loss = collection_of(session)->loss;
    if (found && has_backlog)
        loss = arena_printf(&session->arena, "%s (%" PRIu64 " now)", loss,
                            document_number(found, "/backlog"));
    return session_confirm(
        session, arena_printf(&session->arena, "%s %s drops %s.", action, session->name, loss));
}

bool resources_delete(struct session *session)
{
    return confirm_loss(session, "Deleting") && change(session, "DELETE", "", NULL, "Deleted");
}

bool resources_detach(struct session *session)
{
    return confirm_loss(session, "Detaching") &&
           change(session, "POST", ":detach", &(Empty)EMPTY__INIT, "Detached");
}
