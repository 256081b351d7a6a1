#include "model/json_parse.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "model/json_string.h"

/* These keep a tree small. A full publish has 2,002 containers and about 105,000 values. */
enum {
    MAX_DEPTH = 16,
    MAX_CONTAINERS = 5000,
    MAX_VALUES = 155000,
    MAX_LITERAL_SIZE = 64,
};

struct parser {
    const char *start, *at, *end;
    size_t containers, values;
    struct buffer pending; /* of nodes: the children so far of the containers that are open */
    struct arena *arena;
    struct error *err;
};

static bool parse_value(struct parser *parser, struct node *node, int depth);

static bool refuse(const struct parser *parser, const char *problem)
{
    return error_set(parser->err, STATUS_INVALID_ARGUMENT, "%s, at byte %td", problem,
                     parser->at - parser->start + 1);
}

static bool refuse_syntax(const struct parser *parser, const char *expected)
{
    if (parser->at == parser->end)
        return error_set(parser->err, STATUS_INVALID_ARGUMENT, "The text is not a complete object");
    if (*parser->at == '\'')
        return refuse(parser, "Strings need double quotes");
    if (*parser->at == '\0')
        return refuse(parser, "The text holds a NUL; it must be UTF-8");
    return error_set(parser->err, STATUS_INVALID_ARGUMENT, "Bad syntax at byte %td: expected %s",
                     parser->at - parser->start + 1, expected);
}

static void skip_space(struct parser *parser)
{
    while (parser->at < parser->end && (*parser->at == ' ' || *parser->at == '\n' ||
                                        *parser->at == '\r' || *parser->at == '\t'))
        parser->at++;
}

static bool take(struct parser *parser, char wanted)
{
    skip_space(parser);
    bool is_there = parser->at < parser->end && *parser->at == wanted;
    parser->at += is_there;
    return is_there;
}

static bool parse_string(struct parser *parser, struct node *node)
{
    const char *problem = json_string_read(&parser->at, parser->end, node, parser->arena);
    return !problem || refuse(parser, problem);
}

static bool parse_literal(struct parser *parser, struct node *node)
{
    size_t size = 0;
    for (const char *at = parser->at; at < parser->end && size <= MAX_LITERAL_SIZE; at++, size++)
        if (!isalnum((unsigned char)*at) && *at != '.' && *at != '-' && *at != '+')
            break;
    if (size > MAX_LITERAL_SIZE)
        return refuse(parser, "An unquoted value is too long");

    char *text = arena_copy(parser->arena, parser->at, size), *rest;
    if (strcmp(text, "null") != 0) {
        (void)strtod(text, &rest);
        bool is_number = size > 0 && !*rest && *text != '+' && *text != '.';
        if (!is_number && strcmp(text, "true") != 0 && strcmp(text, "false") != 0)
            return refuse_syntax(parser, "a value");
        *node = (struct node){.kind = NODE_LITERAL, .text = text, .size = size};
    }
    parser->at += size;
    return true;
}

static bool parse_member(struct parser *parser, struct node *node, int depth)
{
    struct node key;
    if (!take(parser, '"'))
        return refuse_syntax(parser, "a key in double quotes");
    if (!parse_string(parser, &key))
        return false;
    if (strlen(key.text) < key.size)
        return refuse(parser, "A key holds \\u0000");
    if (!take(parser, ':'))
        return refuse_syntax(parser, "':'");
    bool parsed = parse_value(parser, node, depth);
    node->key = key.text;
    return parsed;
}

static int by_key(const void *left, const void *right)
{
    return strcmp(((const struct node *)left)->key, ((const struct node *)right)->key);
}

/* Sorts them. */
static bool keys_differ(struct node *members, size_t count)
{
    qsort(members, count, sizeof *members, by_key);
    for (size_t i = 1; i < count; i++)
        if (by_key(&members[i - 1], &members[i]) == 0)
            return false;
    return true;
}

static bool parse_container(struct parser *parser, struct node *node, enum node_kind kind,
                            int depth)
{
    if (depth > MAX_DEPTH)
        return refuse(parser, "The nesting is too deep");
    if (++parser->containers > MAX_CONTAINERS)
        return refuse(parser, "There are too many objects (a publish takes 1000 messages)");

    bool is_map = kind == NODE_MAP;
    size_t first = parser->pending.size;
    for (node->kind = kind; !take(parser, is_map ? '}' : ']'); node->size++) {
        struct node child;
        if (node->size > 0 && !take(parser, ','))
            return refuse_syntax(parser, is_map ? "',' or '}'" : "',' or ']'");
        if (!(is_map ? parse_member : parse_value)(parser, &child, depth))
            return false;
        buffer_add(&parser->pending, &child, sizeof child);
    }

    /* Popped, the children stay in place: the tree gets a copy before keys_differ() sorts them. */
    parser->pending.size = first;
    struct node *children = (struct node *)buffer_reserve(&parser->pending, 0);
    node->children = (struct node *)arena_copy(parser->arena, children, node->size * sizeof *node);
    return !is_map || keys_differ(children, node->size) ||
           refuse(parser, "An object has the same key twice");
}

static bool parse_value(struct parser *parser, struct node *node, int depth)
{
    *node = (struct node){.kind = NODE_NULL};
    if (++parser->values > MAX_VALUES)
        return refuse(parser, "There are too many values");
    if (take(parser, '"'))
        return parse_string(parser, node);
    if (take(parser, '{'))
        return parse_container(parser, node, NODE_MAP, depth + 1);
    if (take(parser, '['))
        return parse_container(parser, node, NODE_LIST, depth + 1);
    return parse_literal(parser, node);
}

bool json_parse(const char *text, size_t size, struct node *root, struct arena *arena,
                struct error *err)
{
    struct parser parser = {
        .start = text, .at = text, .end = text + size, .arena = arena, .err = err};
    bool parsed = parse_value(&parser, root, 0);
    buffer_clear(&parser.pending);
    skip_space(&parser);
    return parsed && (parser.at == parser.end || refuse_syntax(&parser, "nothing more"));
}
