#include "model/mask.h"

#include <string.h>

#include "model/fields.h"
#include "model/resources.pb-c.h"
#include "model/wire.h"

enum {
    MAX_PATHS = 100
};

static const struct {
    const ProtobufCMessageDescriptor *type;
    const char *name, *reason;
} fixed_fields[] = {
    {&topic__descriptor, "name", "immutable"},
    {&topic__descriptor, "satisfies_pzs", "output only"},
    {&topic__descriptor, "state", "output only"},
    {&subscription__descriptor, "name", "immutable"},
    {&subscription__descriptor, "topic", "immutable"},
    {&subscription__descriptor, "filter", "immutable"},
    {&subscription__descriptor, "enable_message_ordering", "immutable"},
    {&subscription__descriptor, "detached", "output only"},
    {&subscription__descriptor, "topic_message_retention_duration", "output only"},
    {&subscription__descriptor, "state", "output only"},
    {&snapshot__descriptor, "name", "immutable"},
    {&snapshot__descriptor, "topic", "immutable"},
    {&snapshot__descriptor, "expire_time", "output only"},
};

static bool has_paths_inside(const ProtobufCFieldDescriptor *field)
{
    return field->type == PROTOBUF_C_TYPE_MESSAGE && !field_is_repeated(field) &&
           field->descriptor != &duration__descriptor;
}

/* Why `path` cannot be updated, or NULL if it can. */
static const char *refusal(const ProtobufCMessageDescriptor *type, const char *path)
{
    size_t size = strcspn(path, ".");
    const ProtobufCFieldDescriptor *field = field_find(type, path, size);
    if (!field || (path[size] && !has_paths_inside(field)))
        return "not a known field";
    for (size_t i = 0; i < COUNT_OF(fixed_fields); i++)
        if (fixed_fields[i].type == type && strcmp(fixed_fields[i].name, field->name) == 0)
            return fixed_fields[i].reason;
    return path[size] ? refusal(field->descriptor, path + size + 1) : NULL;
}

static void assign(ProtobufCMessage *target, const ProtobufCMessage *source, const char *path,
                   struct arena *arena)
{
    size_t size = strcspn(path, ".");
    const ProtobufCFieldDescriptor *field = field_find(target->descriptor, path, size);
    void *to = FIELD_VALUE(target, field);
    const void *from = FIELD_VALUE(source, field);
    if (path[size]) {
        ProtobufCMessage **inner = to;
        const ProtobufCMessage *given = *(ProtobufCMessage *const *)from;
        if (given && !*inner)
            *inner = wire_new(field->descriptor, arena);
        if (*inner && *inner != given)
            assign(*inner, given ? given : wire_new(field->descriptor, arena), path + size + 1,
                   arena);
    } else if (field_is_repeated(field)) {
        memcpy(to, from, sizeof(void *));
        FIELD_COUNT(target, field) = FIELD_COUNT(source, field);
    } else {
        memcpy(to, from, field_value_size(field));
    }
}

bool mask_apply(ProtobufCMessage *target, const ProtobufCMessage *source, const FieldMask *mask,
                struct arena *arena, struct error *err)
{
    if (!mask || mask->n_paths == 0 || mask->n_paths > MAX_PATHS)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "update_mask must name the fields to update, 1 to %d of them", MAX_PATHS);
    for (size_t i = 0; i < mask->n_paths; i++) {
        const char *reason = refusal(target->descriptor, mask->paths[i]);
        if (reason)
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "update_mask names \"%.100s\", which is %s", mask->paths[i], reason);
    }
    const ProtobufCMessage *copy = wire_copy(source, arena);
    for (size_t i = 0; i < mask->n_paths; i++)
        assign(target, copy, mask->paths[i], arena);
    return true;
}
