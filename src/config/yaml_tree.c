#include "config/yaml_tree.h"

#include <string.h>
#include <strings.h>
#include <uthash.h>
#include <yaml.h>

#include "base/buffer.h"
#include "base/check.h"
#include "config/references.h"

#define REFUSE(reader, ...) error_set((reader)->err, STATUS_INVALID_ARGUMENT, __VA_ARGS__)

/* An alias shares its anchor's nodes, but what is made from the tree copies them. So the limit is
 * on the document's weight: roughly its size in memory with every alias written out. */
#define MAX_WEIGHT (128 * MIB)

enum {
    NODE_WEIGHT = 128,
    MAX_DEPTH = 16,
    MAX_KEYS = 512, /* in one map, where they are searched one by one */
};

struct anchor {
    struct node node;
    size_t weight;
    UT_hash_handle hh;
};

struct reader {
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    const char *text, *folder;
    struct anchor *anchors;
    size_t weight;
    int depth, line;
    struct arena *arena;
    struct error *err;
};

static bool read_node(struct reader *reader, const char *key, struct node *out);

/* The usual causes that libyaml's messages leave unnamed, sought on `line` and the one before. */
static const char *likely_cause(const char *text, int line)
{
    static const struct {
        const char *sign, *advice;
    } causes[] = {
        {"\n\t", "; indent with spaces, not tabs"},
        {" \t", "; indent with spaces, not tabs"},
        {"\xc2\xa0", "; there is a no-break space on this line or the one before"},
        {"${", "; inside {...} or [...], a ${reference} needs quotes"},
    };
    const char *start = text, *end = text;
    for (int i = 1; i <= line && *end; i++) {
        start = i < line ? end : start;
        end = strchrnul(end + (i > 1), '\n');
    }
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (memmem(start, (size_t)(end - start), causes[i].sign, strlen(causes[i].sign)))
            return causes[i].advice;
    return "";
}

static bool refuse_syntax(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    if (parser->error == YAML_READER_ERROR) { /* which has an offset and no line */
        reader->line = 1;
        for (size_t i = 0; i < parser->problem_offset; i++)
            reader->line += reader->text[i] == '\n';
        return REFUSE(reader, "the file must be UTF-8 text: %s", parser->problem);
    }
    reader->line = (int)parser->problem_mark.line + 1;
    const char *cause = likely_cause(reader->text, reader->line);
    if (!parser->context)
        return REFUSE(reader, "invalid YAML: %s%s", parser->problem, cause);
    return REFUSE(reader, "invalid YAML: %s %s from line %zu%s", parser->problem, parser->context,
                  parser->context_mark.line + 1, cause);
}

static bool advance(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event))
        return refuse_syntax(reader);
    reader->line = (int)reader->event.start_mark.line + 1;
    return true;
}

static bool add_weight(struct reader *reader, size_t weight)
{
    reader->weight += weight;
    return reader->weight <= MAX_WEIGHT ||
           REFUSE(reader, "the file is too large once its aliases and references are expanded");
}

static bool is_null(const yaml_event_t *scalar)
{
    const char *text = (const char *)scalar->data.scalar.value;
    return scalar->data.scalar.plain_implicit &&
           (!text[0] || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0);
}

static const struct expansion *new_expansion(const char *written, const struct buffer *values,
                                             struct arena *arena)
{
    struct expansion *expansion = ARENA_NEW(arena, struct expansion);
    expansion->written = arena_text(arena, written);
    expansion->values = arena_copy(arena, values->data, values->size);
    expansion->values_size = values->size;
    return expansion;
}

static bool read_scalar(struct reader *reader, const char *key, struct node *out)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    size_t size = reader->event.data.scalar.length;
    if (is_null(&reader->event))
        return true;
    if (strlen(text) < size)
        return REFUSE(reader, "%.80s: a value cannot hold NUL", key);
    struct buffer expanded = {0}, values = {0};
    bool literal = !strstr(text, "${");
    bool known =
        literal || references_expand(text, reader->folder, &expanded, &values, reader->err);
    out->kind = NODE_TEXT;
    out->expansion = values.size > 0 ? new_expansion(text, &values, reader->arena) : NULL;
    out->size = literal ? size : expanded.size;
    out->text = arena_copy(reader->arena, literal ? text : expanded.data, out->size);
    buffer_clear(&expanded);
    buffer_clear(&values);
    return known ? add_weight(reader, out->size + (out->expansion ? size : 0))
                 : REFUSE(reader, "%.80s: %s", key, reader->err->message);
}

static bool read_alias(struct reader *reader, struct node *out)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    struct anchor *anchor;
    HASH_FIND_STR(reader->anchors, name, anchor);
    if (!anchor)
        return REFUSE(reader, "*%.80s needs a complete anchor &%.80s above it", name, name);
    *out = anchor->node;
    return add_weight(reader, anchor->weight);
}

static void define_anchor(struct reader *reader, const char *name, const struct node *node,
                          size_t weight)
{
    struct anchor *anchor;
    HASH_FIND_STR(reader->anchors, name, anchor);
    if (!anchor) {
        anchor = ARENA_NEW(reader->arena, struct anchor);
        HASH_ADD_KEYPTR(hh, reader->anchors, name, strlen(name), anchor);
    }
    anchor->node = *node;
    anchor->weight = weight;
}

/* `members` holds an array of nodes. */
static const struct node *find_member(const struct buffer *members, const char *key)
{
    const struct node *nodes = (const void *)members->data;
    for (size_t i = 0; i < members->size / sizeof *nodes; i++)
        if (strcmp(nodes[i].key, key) == 0)
            return &nodes[i];
    return NULL;
}

static bool add_member(struct reader *reader, struct buffer *members, const struct node *member)
{
    buffer_add(members, member, sizeof *member);
    return members->size <= MAX_KEYS * sizeof *member ||
           REFUSE(reader, "there are more than %d keys side by side", MAX_KEYS);
}

/* Adds the keys that `members` lacks: a map's own keys win, then those of the earlier source. */
static bool merge(struct reader *reader, struct buffer *members, const struct node *value)
{
    bool several = value->kind == NODE_LIST;
    for (size_t i = 0; i < (several ? value->size : 1); i++) {
        const struct node *source = several ? &value->children[i] : value;
        if (source->kind != NODE_MAP) {
            reader->line = value->line;
            return REFUSE(reader, "<<: expected keys with values, such as *anchor or [*one, *two]");
        }
        for (size_t j = 0; j < source->size; j++)
            if (!find_member(members, source->children[j].key) &&
                !add_member(reader, members, &source->children[j]))
                return false;
    }
    return true;
}

static bool read_member(struct reader *reader, struct buffer *members, struct node *merged)
{
    const yaml_event_t *event = &reader->event;
    if (event->type != YAML_SCALAR_EVENT ||
        strlen((const char *)event->data.scalar.value) < event->data.scalar.length)
        return REFUSE(reader, "a key must be plain text");
    const char *key = arena_text(reader->arena, (const char *)event->data.scalar.value);
    bool merges = event->data.scalar.plain_implicit && strcmp(key, "<<") == 0;
    const struct node *earlier = merges && merged->key ? merged : find_member(members, key);
    if (earlier)
        return REFUSE(reader, "duplicate key \"%.80s\": it is also on line %d", key, earlier->line);

    struct node member;
    int line = reader->line;
    if (!add_weight(reader, strlen(key)) || !advance(reader) || !read_node(reader, key, &member))
        return false;
    member.key = key;
    member.line = line;
    if (merges)
        *merged = member;
    return merges || add_member(reader, members, &member);
}

static bool read_members(struct reader *reader, struct buffer *members)
{
    struct node merged = {0};
    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return !merged.key || merge(reader, members, &merged);
        if (!read_member(reader, members, &merged))
            break;
    }
    return false;
}

static bool read_items(struct reader *reader, const char *key, struct buffer *items)
{
    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        struct node item;
        int line = reader->line;
        if (!read_node(reader, key, &item))
            break;
        item.key = NULL;
        item.line = line;
        buffer_add(items, &item, sizeof item);
    }
    return false;
}

static bool read_container(struct reader *reader, const char *key, struct node *out)
{
    if (++reader->depth > MAX_DEPTH)
        return REFUSE(reader, "the nesting is deeper than %d levels", MAX_DEPTH);
    struct buffer children = {0};
    out->kind = reader->event.type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
    bool complete = out->kind == NODE_MAP ? read_members(reader, &children)
                                          : read_items(reader, key, &children);
    out->size = children.size / sizeof(struct node);
    out->children = (void *)arena_copy(reader->arena, children.data, children.size);
    buffer_clear(&children);
    reader->depth--;
    return complete;
}

/* Reads from the current event to the node's last one. `key` is the nearest, for errors. */
static bool read_node(struct reader *reader, const char *key, struct node *out)
{
    const yaml_event_t *event = &reader->event;
    *out = (struct node){.kind = NODE_NULL, .line = reader->line};
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, out);

    /* The events of scalars, sequences and mappings all begin with an anchor and a tag. */
    const char *tag = (const char *)event->data.scalar.tag;
    const char *anchor = (const char *)event->data.scalar.anchor;
    if (tag && strcmp(tag, YAML_STR_TAG) != 0)
        return REFUSE(reader, "%.80s: tags are not supported; quote a value that starts with !",
                      key);
    if (anchor)
        anchor = arena_text(reader->arena, anchor);

    size_t weight_before = reader->weight;
    if (!add_weight(reader, NODE_WEIGHT) ||
        !(event->type == YAML_SCALAR_EVENT ? read_scalar : read_container)(reader, key, out))
        return false;
    if (anchor)
        define_anchor(reader, anchor, out, reader->weight - weight_before);
    return true;
}

/* Empty documents are passed over, as a stray `---` leaves one. */
static bool read_stream(struct reader *reader, struct node *root)
{
    *root = (struct node){.kind = NODE_NULL, .line = 1};
    while (advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        struct node document;
        if (!advance(reader) || !read_node(reader, "the top level", &document))
            break;
        if (document.kind == NODE_NULL)
            continue;
        if (root->kind != NODE_NULL) {
            reader->line = document.line;
            return REFUSE(reader, "a second document starts here: remove the --- before it");
        }
        *root = document;
    }
    return false;
}

bool yaml_tree_read(const char *text, size_t size, const char *folder, struct arena *arena,
                    struct node *root, int *line, struct error *err)
{
    struct reader reader = {.text = text, .folder = folder, .arena = arena, .err = err};
    CHECK(yaml_parser_initialize(&reader.parser));
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, size);
    bool complete = read_stream(&reader, root);
    *line = reader.line;
    HASH_CLEAR(hh, reader.anchors);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return complete;
}
