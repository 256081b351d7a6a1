#include "model/mapping.h"

#include <string.h>

#include "base/buffer.h"
#include "base/check.h"
#include "base/text.h"
#include "model/common.pb-c.h"
#include "model/fields.h"
#include "model/scalar.h"
#include "model/wire.h"

enum {
    LONGEST_QUOTED_KEY = 80
};

struct mapping {
    struct arena *arena;
    struct error *err;
    int line;
};

/* A node and the way to it, so that only an error pays for spelling out a path. */
struct place {
    const struct node *node;
    const struct place *parent;
};

static bool fill_message(struct mapping *mapping, ProtobufCMessage *message,
                         const struct place *place);

static void add_path(struct buffer *out, const struct place *place)
{
    const struct place *parent = place->parent;
    if (!parent)
        return;
    add_path(out, parent);
    if (parent->node->kind == NODE_LIST)
        buffer_printf(out, "[%td]", place->node - parent->node->children);
    else
        buffer_printf(out, "%s%.*s", parent->parent ? "." : "", LONGEST_QUOTED_KEY,
                      place->node->key);
}

/* Reports "PROBLEM at 'PATH': ADVICE". */
static bool fail(struct mapping *mapping, const char *problem, const struct place *place,
                 const char *advice)
{
    struct buffer where = {0};
    if (place->parent) {
        buffer_add_text(&where, " at '");
        add_path(&where, place);
        buffer_add_text(&where, "'");
    }
    error_set(mapping->err, STATUS_INVALID_ARGUMENT, "%s%s: %s", problem, buffer_text(&where),
              advice);
    buffer_clear(&where);
    mapping->line = place->node->line;
    return false;
}

static bool fail_value(struct mapping *mapping, const struct place *place, const char *expected)
{
    return fail(mapping, "Invalid value", place,
                arena_printf(mapping->arena, "expected %s", expected));
}

static const char *suggest(const ProtobufCMessageDescriptor *type, const char *name,
                           struct arena *arena)
{
    const ProtobufCFieldDescriptor *nearest = field_nearest(type, name);
    if (nearest)
        return arena_printf(arena, "did you mean \"%s\"?", nearest->name);
    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        if (field->type == PROTOBUF_C_TYPE_MESSAGE && !field_is_map(field) &&
            field->descriptor != &duration__descriptor &&
            field_find(field->descriptor, name, strlen(name)))
            return arena_printf(arena, "does it belong inside \"%s\"?", field->name);
    }
    return "there is no such field";
}

static bool fail_name(struct mapping *mapping, const ProtobufCMessageDescriptor *type,
                      const struct place *place)
{
    const char *name = place->node->key;
    struct buffer problem = {0};
    buffer_add_text(&problem, "Unknown name ");
    text_add_json(&problem, name, strnlen(name, LONGEST_QUOTED_KEY));
    fail(mapping, buffer_text(&problem), place->parent, suggest(type, name, mapping->arena));
    buffer_clear(&problem);
    mapping->line = place->node->line;
    return false;
}

static bool fill_value(struct mapping *mapping, const ProtobufCFieldDescriptor *field, void *value,
                       const struct place *place)
{
    if (field->type == PROTOBUF_C_TYPE_MESSAGE && place->node->kind == NODE_MAP) {
        ProtobufCMessage *inner = wire_new(field->descriptor, mapping->arena);
        *(ProtobufCMessage **)value = inner;
        return fill_message(mapping, inner, place);
    }
    const char *expected = scalar_read(field, place->node, value, mapping->arena);
    return !expected || fail_value(mapping, place, expected);
}

static bool fill_map_entry(struct mapping *mapping, const ProtobufCMessageDescriptor *type,
                           void **entry, const struct place *place)
{
    const ProtobufCFieldDescriptor *key_field = &type->fields[0], *value_field = &type->fields[1];
    const char *name = place->node->key;
    struct node key = {.kind = NODE_TEXT, .text = name, .size = strlen(name)};
    *entry = wire_new(type, mapping->arena);
    if (scalar_read(key_field, &key, FIELD_VALUE(*entry, key_field), mapping->arena))
        return fail_value(mapping, place->parent, "keys that are UTF-8 text");
    return fill_value(mapping, value_field, FIELD_VALUE(*entry, value_field), place);
}

static bool fill_repeated(struct mapping *mapping, ProtobufCMessage *message,
                          const ProtobufCFieldDescriptor *field, const struct place *place)
{
    const struct node *node = place->node;
    bool map = field_is_map(field);
    if (node->kind != (map ? NODE_MAP : NODE_LIST))
        return fail_value(mapping, place, map ? "keys with values" : "a list");

    size_t stride = field_value_size(field);
    char *values = arena_alloc(mapping->arena, node->size * stride);
    for (size_t i = 0; i < node->size; i++) {
        struct place child = {&node->children[i], place};
        void *value = values + i * stride;
        if (!(map ? fill_map_entry(mapping, field->descriptor, value, &child)
                  : fill_value(mapping, field, value, &child)))
            return false;
    }
    *(void **)FIELD_VALUE(message, field) = values;
    FIELD_COUNT(message, field) = node->size;
    return true;
}

/* What is inside an Unsupported becomes an unknown field, as it would on the wire. */
static void mark_filled(ProtobufCMessage *message, struct arena *arena)
{
    message->n_unknown_fields = 1;
    message->unknown_fields = ARENA_NEW(arena, ProtobufCMessageUnknownField);
    *message->unknown_fields = (ProtobufCMessageUnknownField){
        .tag = 1,
        .wire_type = PROTOBUF_C_WIRE_TYPE_VARINT,
        .len = 1,
        .data = ARENA_NEW(arena, uint8_t),
    };
}

static bool fill_message(struct mapping *mapping, ProtobufCMessage *message,
                         const struct place *place)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (type == &unsupported__descriptor) {
        if (place->node->size > 0)
            mark_filled(message, mapping->arena);
        return true;
    }

    uint64_t seen = 0;
    CHECK(type->n_fields <= 64);
    for (size_t i = 0; i < place->node->size; i++) {
        const struct node *node = &place->node->children[i];
        struct place child = {node, place};
        const ProtobufCFieldDescriptor *field = field_find(type, node->key, strlen(node->key));
        if (!field)
            return fail_name(mapping, type, &child);
        uint64_t bit = UINT64_C(1) << (field - type->fields);
        if (seen & bit)
            return fail(mapping, "Duplicate name", &child, "it is also given in another spelling");
        seen |= bit;
        if (node->kind == NODE_NULL)
            continue;
        if (!(field_is_repeated(field)
                  ? fill_repeated(mapping, message, field, &child)
                  : fill_value(mapping, field, FIELD_VALUE(message, field), &child)))
            return false;
    }
    return true;
}

bool mapping_fill(ProtobufCMessage *message, const struct node *root, struct arena *arena,
                  int *line, struct error *err)
{
    struct mapping mapping = {.arena = arena, .err = err};
    struct place place = {root, NULL};
    bool filled = root->kind == NODE_MAP
                      ? fill_message(&mapping, message, &place)
                      : fail_value(&mapping, &place, "keys with values at the top level");
    *line = mapping.line;
    return filled;
}

bool mapping_set_text(ProtobufCMessage *message, const char *field_name, const char *text,
                      struct arena *arena, struct error *err)
{
    struct node value = {.kind = NODE_TEXT, .key = field_name, .text = text, .size = strlen(text)};
    struct node root = {.kind = NODE_MAP, .size = 1, .children = &value};
    int line;
    return mapping_fill(message, &root, arena, &line, err);
}
