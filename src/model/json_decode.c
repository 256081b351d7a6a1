#include "model/json.h"

#include <json-c/json.h>
#include <limits.h>
#include <string.h>

#include "base/check.h"
#include "model/json_screen.h"
#include "model/mapping.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct conversion {
    struct arena nodes;
    size_t members;
};

/* The nodes borrow the keys and the text of `value`. */
static struct node convert(struct conversion *conversion, json_object *value)
{
    struct node node = {.kind = NODE_NULL};
    if (json_object_is_type(value, json_type_object)) {
        node.kind = NODE_MAP;
        size_t count = (size_t)json_object_object_length(value);
        node.children = ARENA_ARRAY(&conversion->nodes, struct node, count);
        conversion->members += count;
        json_object_iter member;
        json_object_object_foreachC(value, member)
        {
            node.children[node.size] = convert(conversion, member.val);
            node.children[node.size++].key = member.key;
        }
    } else if (json_object_is_type(value, json_type_array)) {
        node.kind = NODE_LIST;
        node.size = json_object_array_length(value);
        node.children = ARENA_ARRAY(&conversion->nodes, struct node, node.size);
        for (size_t i = 0; i < node.size; i++)
            node.children[i] = convert(conversion, json_object_array_get_idx(value, i));
    } else if (json_object_is_type(value, json_type_string)) {
        node.kind = NODE_TEXT;
        node.text = json_object_get_string(value);
        node.size = (size_t)json_object_get_string_len(value);
    } else if (value) {
        node.kind = NODE_LITERAL;
        node.text = json_object_get_string(value);
        node.size = strlen(node.text);
    }
    return node;
}

static bool parse(const char *text, size_t size, json_object **tree, struct error *err)
{
    json_tokener *tokener = json_tokener_new_ex(JSON_MAX_DEPTH + 1);
    CHECK(tokener && size <= INT_MAX);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    *tree = json_tokener_parse_ex(tokener, text, (int)size);
    enum json_tokener_error problem = json_tokener_get_error(tokener);
    size_t offset = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    if (problem == json_tokener_continue)
        return error_set(err, STATUS_INVALID_ARGUMENT, "The text is not a complete object");
    if (problem != json_tokener_success)
        return error_set(err, STATUS_INVALID_ARGUMENT, "Bad syntax at byte %zu: %s", offset + 1,
                         json_tokener_error_desc(problem));
    return true;
}

static bool fill(ProtobufCMessage *into, json_object *tree, size_t members, struct arena *arena,
                 struct error *err)
{
    struct conversion conversion = {0};
    struct node root = convert(&conversion, tree);
    if (root.kind == NODE_TEXT && root.size == 0)
        root.kind = NODE_MAP; /* how Node's client writes an empty request */
    int line;
    bool filled = conversion.members == members
                      ? mapping_fill(into, &root, arena, &line, err)
                      : error_set(err, STATUS_INVALID_ARGUMENT, "An object has the same key twice");
    arena_clear(&conversion.nodes);
    return filled;
}

bool json_decode(ProtobufCMessage *into, const char *text, size_t size, struct arena *arena,
                 struct error *err)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0) {
        text += mark;
        size -= mark;
    }
    if (size == 0)
        return true;

    struct json_screening screening = {0};
    json_object *tree = NULL;
    bool screened = json_screen(text, size, &screening, err);
    if (screening.repaired.size > 0) {
        text = screening.repaired.data;
        size = screening.repaired.size;
    }
    bool decoded = screened && parse(text, size, &tree, err) &&
                   fill(into, tree, screening.members, arena, err);
    json_object_put(tree);
    buffer_clear(&screening.repaired);
    return decoded ||
           error_set(err, err->status, "Invalid JSON payload received. %s", err->message);
}
