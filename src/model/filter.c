/* Parsing and matching recurse once per parenthesis, which the size limit bounds. */
#include "model/filter.h"

#include <string.h>

#include "base/text.h"
#include "model/scanner.h"

enum filter_kind {
    FILTER_ALL, /* of the operands; with none, this is the empty filter */
    FILTER_ANY,
    FILTER_EQUALS,
    FILTER_HAS_PREFIX,
};

struct filter {
    enum filter_kind kind;
    bool negated;
    ProtobufCBinaryData key, value;
    struct filter *operands;
    struct filter *next; /* among its parent's operands */
};

static bool parse_expression(struct scanner *scanner, struct filter *node);

/* What follows "attributes". */
static bool parse_comparison(struct scanner *scanner, struct filter *node)
{
    if (scanner_accept(scanner, ":")) {
        node->kind = FILTER_HAS_PREFIX; /* the empty one, which every value has */
        return scanner_key(scanner, &node->key);
    }
    if (!scanner_accept(scanner, "."))
        return scanner_fail(scanner, "expected ':' or '.'");
    if (!scanner_key(scanner, &node->key))
        return false;

    node->kind = FILTER_EQUALS;
    if (scanner_accept(scanner, "!="))
        node->negated = !node->negated;
    else if (!scanner_accept(scanner, "="))
        return scanner_fail(scanner, "expected '=' or '!='");
    return scanner_string(scanner, &node->value);
}

/* What follows "hasPrefix". */
static bool parse_prefix(struct scanner *scanner, struct filter *node)
{
    node->kind = FILTER_HAS_PREFIX;
    return scanner_expect(scanner, "(") && scanner_expect(scanner, "attributes") &&
           scanner_expect(scanner, ".") && scanner_key(scanner, &node->key) &&
           scanner_expect(scanner, ",") && scanner_string(scanner, &node->value) &&
           scanner_expect(scanner, ")");
}

static bool parse_term(struct scanner *scanner, struct filter *node)
{
    node->negated = scanner_accept(scanner, "NOT") || scanner_accept(scanner, "-");
    if (scanner_accept(scanner, "("))
        return parse_expression(scanner, node) &&
               (scanner_accept(scanner, ")") || scanner_fail(scanner, "expected AND, OR or ')'"));
    if (scanner_accept(scanner, "attributes"))
        return parse_comparison(scanner, node);
    if (scanner_accept(scanner, "hasPrefix"))
        return parse_prefix(scanner, node);
    return scanner_fail(scanner, "expected 'attributes', 'hasPrefix' or '('");
}

static bool parse_expression(struct scanner *scanner, struct filter *node)
{
    struct filter *term = node->operands = ARENA_NEW(scanner->arena, struct filter);
    if (!parse_term(scanner, term))
        return false;

    node->kind = scanner_sees(scanner, "OR") ? FILTER_ANY : FILTER_ALL;
    while (scanner_accept(scanner, node->kind == FILTER_ANY ? "OR" : "AND")) {
        term = term->next = ARENA_NEW(scanner->arena, struct filter);
        if (!parse_term(scanner, term))
            return false;
    }
    if (scanner_sees(scanner, "AND") || scanner_sees(scanner, "OR"))
        return scanner_fail(scanner, "mixing AND with OR needs parentheses");
    return true;
}

static bool parse_text(struct scanner *scanner, struct filter *root)
{
    size_t size = strnlen(scanner->text, FILTER_MAX_SIZE + 1);
    if (size > FILTER_MAX_SIZE)
        return error_set(scanner->err, STATUS_INVALID_ARGUMENT,
                         "invalid filter: it is longer than %d bytes", FILTER_MAX_SIZE);
    size_t valid = utf8_valid_prefix(scanner->text, size);
    if (valid < size) {
        scanner->next += valid;
        return scanner_fail(scanner, "expected UTF-8");
    }
    if (scanner_at_end(scanner))
        return true;
    return parse_expression(scanner, root) &&
           (scanner_at_end(scanner) || scanner_fail(scanner, "expected AND, OR or the end"));
}

struct filter *filter_parse(const char *text, struct arena *arena, struct error *err)
{
    struct scanner scanner = {.text = text, .next = text, .arena = arena, .err = err};
    struct filter *root = ARENA_NEW(arena, struct filter);
    return parse_text(&scanner, root) ? root : NULL;
}

static bool starts_with(ProtobufCBinaryData text, ProtobufCBinaryData prefix)
{
    /* An empty field's data may be NULL, which memcmp() does not take. */
    return text.len >= prefix.len &&
           (prefix.len == 0 || memcmp(text.data, prefix.data, prefix.len) == 0);
}

static bool equals(ProtobufCBinaryData a, ProtobufCBinaryData b)
{
    return a.len == b.len && starts_with(a, b);
}

static bool attribute_matches(const struct filter *test, const PubsubMessage *message)
{
    /* From the end: in a map on the wire, the last entry for a key wins. */
    for (size_t i = message->n_attributes; i-- > 0;) {
        const Attribute *attribute = message->attributes[i];
        if (equals(attribute->key, test->key))
            return test->kind == FILTER_EQUALS ? equals(attribute->value, test->value)
                                               : starts_with(attribute->value, test->value);
    }
    return false;
}

static bool some_operand_is(bool wanted, const struct filter *node, const PubsubMessage *message)
{
    for (const struct filter *operand = node->operands; operand; operand = operand->next)
        if (filter_matches(operand, message) == wanted)
            return true;
    return false;
}

bool filter_matches(const struct filter *filter, const PubsubMessage *message)
{
    bool holds = filter->kind == FILTER_ALL   ? !some_operand_is(false, filter, message)
                 : filter->kind == FILTER_ANY ? some_operand_is(true, filter, message)
                                              : attribute_matches(filter, message);
    return holds != filter->negated;
}

static Attribute *list_requirements(const struct filter *node, Attribute *out)
{
    if (!node->negated && node->kind == FILTER_EQUALS)
        *out++ = (Attribute){.key = node->key, .value = node->value};
    else if (!node->negated && node->kind == FILTER_ALL)
        for (const struct filter *operand = node->operands; operand; operand = operand->next)
            out = list_requirements(operand, out);
    return out;
}

size_t filter_requirements(const struct filter *filter, Attribute out[FILTER_MOST_TESTS])
{
    return (size_t)(list_requirements(filter, out) - out);
}

bool filter_is_empty(const struct filter *filter)
{
    return !filter->operands;
}
