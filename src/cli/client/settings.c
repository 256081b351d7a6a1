#include "cli/client/settings.h"

#include <string.h>

#include "base/check.h"
#include "cli/client/document.h"
#include "cli/client/input.h"
#include "model/fields.h"
#include "model/scalar.h"
#include "model/wire.h"

/* A field of one message. */
struct slot {
    ProtobufCMessage *message;
    const ProtobufCFieldDescriptor *field;
};

static ProtobufCMessage *inner_message(struct slot slot, struct arena *arena)
{
    ProtobufCMessage **inner = FIELD_VALUE(slot.message, slot.field);
    if (!*inner)
        *inner = wire_new(slot.field->descriptor, arena);
    return *inner;
}

/* Makes the messages on the way to it. */
static struct slot reach(ProtobufCMessage *message, const char *path, struct arena *arena)
{
    size_t size = strcspn(path, ".");
    struct slot slot = {message, field_find(message->descriptor, path, size)};
    CHECK(slot.field);
    return path[size] ? reach(inner_message(slot, arena), path + size + 1, arena) : slot;
}

/* These three return NULL, or else what was expected. */

static const char *read_text(const ProtobufCFieldDescriptor *field, const char *text, void *value,
                             struct arena *arena)
{
    struct node node = {.kind = NODE_TEXT, .text = text, .size = strlen(text)};
    return scalar_read(field, &node, value, arena);
}

/* `item` is KEY=VALUE for a map, where it replaces an entry with the same key. */
static const char *add_item(struct slot slot, char *item, struct arena *arena)
{
    size_t *count = &FIELD_COUNT(slot.message, slot.field);
    void ***items = FIELD_VALUE(slot.message, slot.field);
    void **grown = ARENA_ARRAY(arena, void *, *count + 1);
    for (size_t i = 0; i < *count; i++)
        grown[i] = (*items)[i];
    *items = grown;
    if (!field_is_map(slot.field))
        return read_text(slot.field, item, &grown[(*count)++], arena);

    char *equals = strchr(item, '=');
    if (!equals)
        return "KEY=VALUE, with commas between pairs and \\, for a comma in a value";
    *equals = '\0';
    const ProtobufCMessageDescriptor *type = slot.field->descriptor;
    const ProtobufCFieldDescriptor *key = &type->fields[0], *value = &type->fields[1];
    void *entry = wire_new(type, arena);
    const char *expected = read_text(key, item, FIELD_VALUE(entry, key), arena);
    size_t at = 0;
    for (; at < *count; at++) {
        void *stored = FIELD_VALUE(grown[at], key);
        const char *name = key->type == PROTOBUF_C_TYPE_STRING
                               ? *(char **)stored
                               : (char *)((ProtobufCBinaryData *)stored)->data;
        if (strcmp(name, item) == 0)
            break;
    }
    if (expected || (expected = read_text(value, equals + 1, FIELD_VALUE(entry, value), arena)))
        return expected;
    grown[at] = entry;
    *count = MAX(*count, at + 1);
    return NULL;
}

/* Takes the text before the next comma that has no backslash. NULL after the last. */
static char *take_item(const char **list, struct arena *arena)
{
    if (!**list)
        return NULL;
    char *item = arena_zeroed(arena, strlen(*list) + 1);
    const char *at = *list;
    for (char *to = item; *at && *at != ','; at++) {
        at += at[0] == '\\' && at[1] == ',';
        *to++ = *at;
    }
    *list = at + (*at == ',');
    return item;
}

static const char *set_field(struct slot slot, const char *text, struct arena *arena)
{
    if (!field_is_repeated(slot.field))
        return read_text(slot.field, text, FIELD_VALUE(slot.message, slot.field), arena);
    const char *expected = NULL;
    for (char *item; !expected && (item = take_item(&text, arena));)
        expected = add_item(slot, item, arena);
    return expected;
}

static bool is_clearing(const struct given_flag *given)
{
    const struct flag_syntax *syntax = &flags[given->flag];
    return syntax->clears || (syntax->value && !*given->value) ||
           (given->flag == FLAG_EXPIRATION && strcmp(given->value, "never") == 0);
}

static bool apply(struct session *session, ProtobufCMessage *request,
                  const struct given_flag *given)
{
    const struct flag_syntax *syntax = &flags[given->flag];
    struct slot slot = reach(request, syntax->field, &session->arena);
    const char *text = syntax->value ? given->value : "true";
    enum kind kind;
    if (command_placeholder_kind(syntax->value, &kind) &&
        !(text = session_expand(session, text, kind)))
        return false;
    if (!syntax->value && slot.field->type == PROTOBUF_C_TYPE_MESSAGE) {
        inner_message(slot, &session->arena);
        return true;
    }
    const char *expected = set_field(slot, text, &session->arena);
    return !expected || SESSION_REFUSE(session, "--%s needs %s", syntax->name, expected);
}

/* The other settings of a push, or of dead-lettering, cannot stay without these two. */
static const char *cleared_path(enum flag flag)
{
    return flag == FLAG_PUSH_ENDPOINT       ? "push_config"
           : flag == FLAG_DEAD_LETTER_TOPIC ? "dead_letter_policy"
                                            : flags[flag].field;
}

/* --update-labels is the exception: some labels may go while others come. */
static bool is_also_set(const struct arguments *arguments, const char *field)
{
    for (const struct given_flag *given = arguments->given; given->flag; given++) {
        const char *other = flags[given->flag].field;
        if (other && strcmp(other, field) == 0 && !is_clearing(given) &&
            given->flag != FLAG_UPDATE_LABELS)
            return true;
    }
    return false;
}

bool settings_apply(struct session *session, ProtobufCMessage *request, FieldMask *mask)
{
    struct arena *arena = &session->arena;
    for (const struct given_flag *given = session->arguments->given; given->flag; given++) {
        const struct flag_syntax *syntax = &flags[given->flag];
        if (!syntax->field)
            continue;
        bool clears = is_clearing(given);
        /* An unset shell variable must not widen a redrive, or make a push into a pull. */
        if (!mask && syntax->value && !given->value[strspn(given->value, BLANKS)])
            return SESSION_REFUSE(session, "--%s is empty", syntax->name);
        if (clears && is_also_set(session->arguments, syntax->field))
            return SESSION_REFUSE(session, "--%s clears what another flag sets", syntax->name);
        if (!clears && !apply(session, request, given))
            return false;
        if (mask)
            set_field(reach(&mask->base, "paths", arena),
                      clears ? cleared_path(given->flag) : syntax->field, arena);
    }
    return true;
}

static bool is_removed(struct session *session, const char *label)
{
    for (const struct given_flag *given = session->arguments->given; given->flag; given++) {
        const char *list = given->flag == FLAG_REMOVE_LABELS ? given->value : "";
        for (const char *item; (item = take_item(&list, &session->arena));)
            if (strcmp(item, label) == 0)
                return true;
    }
    return false;
}

bool settings_keep_labels(struct session *session, ProtobufCMessage *resource)
{
    const struct arguments *arguments = session->arguments;
    if (arguments_has(arguments, FLAG_LABELS) || arguments_has(arguments, FLAG_CLEAR_LABELS) ||
        !(arguments_has(arguments, FLAG_UPDATE_LABELS) ||
          arguments_has(arguments, FLAG_REMOVE_LABELS)))
        return true;
    json_object *current = session_call(session, "GET", session->name, "", NULL);
    json_object *labels = document_at(current, "/labels");
    if (!json_object_is_type(labels, json_type_object))
        return current != NULL;
    struct arena *arena = &session->arena;
    json_object_iter label;
    json_object_object_foreachC(labels, label)
    {
        if (!is_removed(session, label.key))
            add_item(reach(resource, "labels", arena),
                     arena_printf(arena, "%s=%s", label.key, document_text(label.val, "")), arena);
    }
    return true;
}

void settings_blame_flag(struct session *session)
{
    struct error *err = &session->err;
    for (enum flag flag = FLAG_NONE + 1; flag < FLAG_COUNT; flag++) {
        const char *path = flags[flag].field;
        if (path && !flags[flag].clears && command_takes(session->arguments->command, flag) &&
            strncmp(err->message, path, strlen(path)) == 0) {
            error_set(err, err->status, "--%s: %s", flags[flag].name, err->message);
            return;
        }
    }
}
