#include "support/unit.h"

#include <string.h>

#include "base/buffer.h"
#include "model/filter.h"

#define BYTES(text)                         \
    {                                       \
        sizeof(text) - 1, (uint8_t *)(text) \
    }
#define ATTRIBUTE(name, text) (&(Attribute){.key = BYTES(name), .value = BYTES(text)})

static Attribute *sample_attributes[] = {
    ATTRIBUTE("a", "red"),
    &(Attribute){.key = BYTES("e")},
    ATTRIBUTE("n-1", "7"),
    ATTRIBUTE("x.y", "é"),
    ATTRIBUTE("nul\0", "a\0b"),
    ATTRIBUTE("wide", "€😀"),
    ATTRIBUTE("control", "\a\b\f\n\r\t\v\\\"'"),
};
static const PubsubMessage sample = {.n_attributes = COUNT_OF(sample_attributes),
                                     .attributes = sample_attributes};

static struct arena arena;
static struct error err;

static int clear_arena(UNUSED void **state)
{
    arena_clear(&arena);
    return 0;
}

/* In these tests, @ stands for "attributes". */
static const struct filter *parse(const char *shorthand)
{
    struct buffer text = {0};
    for (const char *c = shorthand; *c; c++)
        buffer_add(&text, *c == '@' ? "attributes" : c, *c == '@' ? strlen("attributes") : 1);
    const struct filter *filter = filter_parse(buffer_text(&text), &arena, &err);
    buffer_clear(&text);
    return filter;
}

static void assert_verdict(const char *text, const PubsubMessage *message, bool expected)
{
    const struct filter *filter = parse(text);
    if (!filter)
        fail_msg("%s: %s", text, err.message);
    if (filter_matches(filter, message) != expected || filter_is_empty(filter))
        fail_msg("%s should be %s", text, expected ? "true" : "false");
}

static void true_filters_match(UNUSED void **state)
{
    static const char *const texts[] = {
        "@:a",
        "@:e",
        "@.a = \"red\"",
        "@.e = \"\"",
        "@.z != \"red\"",
        "@.n-1 = \"7\"",
        "@.\"x.y\" = \"\\u00e9\"",
        "hasPrefix(@.a, \"re\")",
        "NOT hasPrefix(@.z, \"r\")",
        "-@:z",
        "NOT @:a OR @:e",
        "@:a AND (@:z OR @:e)",
        "@.a = \"re\\x64\"",
        "@.a=\"\\162ed\"",
        "@.\"nul\\000\" = \"a\\x00b\"",
        "@.wide = \"\\u20AC\\U0001f600\"",
        "hasPrefix(@.e,\"\")",
        "@.control = \"\\a\\b\\f\\n\\r\\t\\v\\\\\\\"\\'\"",
        "NOT @.a != \"red\"",
        "NOT(NOT(@:a))",
        "\n@:a\tAND\r\n@:e ",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_verdict(texts[i], &sample, true);
}

static void false_filters_do_not_match(UNUSED void **state)
{
    static const char *const texts[] = {
        "@:z",
        "@:A",
        "@.a = \"Red\"",
        "@.z = \"\"",
        "@.a != \"red\"",
        "@.a = \"r*\"",
        "@:\"x\"",
        "hasPrefix(@.a, \"ed\")",
        "hasPrefix(@.z, \"r\")",
        "NOT @:a",
        "NOT (@:a OR @:e)",
        "@:a AND @:e AND @:z",
        "@.a = \"\\\"red\\\"\"",
        "@:nul",
        "@.\"nul\\000\" = \"a\"",
        "hasPrefix(@.z, \"\")",
        "hasPrefix(@.a, \"reds\")",
        "@:AND",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_verdict(texts[i], &sample, false);
}

static void errors_name_the_column_and_the_cause(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"@.a = red", "column 16: expected a string"},
        {"@.n-1 = 7", "column 18: expected a string"},
        {"\"red\" = @.a", "column 1: expected 'attributes'"},
        {"@.a = @.e", "column 16: expected a string"},
        {"@.a == \"red\"", "column 15: expected a string"},
        {"@.n-1 > \"5\"", "column 16: expected '=' or '!='"},
        {"@:\\u0061", "column 12: expected an attribute's key"},
        {"hasSuffix(@.a, \"d\")", "column 1: expected 'attributes', 'hasPrefix'"},
        {"@:a and @:e", "column 14: expected AND, OR or the end"},
        {"@:a AND @:e OR @:z", "column 31: mixing AND with OR"},
        {"@:a OR @:e AND @:z", "column 30: mixing AND with OR"},
        {"@.a = (\"red\" OR \"x\")", "column 16: expected a string"},
        {"(@:a", "column 14: expected AND, OR or ')'"},
        {"data = \"x\"", "column 1: expected 'attributes'"},
        {"@.a = 'red'", "column 16: expected a string"},
        {"NOT NOT @:a", "column 5: expected 'attributes'"},
        {"NOT@:a", "column 1: expected 'attributes'"},
        {"@:a AND", "column 17: expected 'attributes'"},
        {"()", "column 2: expected 'attributes'"},
        {"@", "column 11: expected ':' or '.'"},
        {"hasPrefix(@.a \"r\")", "column 24: expected ','"},
        {"@:\"é", "column 14: expected the string's closing quote"},
        {"@:\"\\", "column 13: this escape"},
        {"@:\"\\q\"", "column 13: this escape"},
        {"@:\"\\x6\"", "column 13: this escape"},
        {"@:\"\\400\"", "column 13: this escape"},
        {"@:\"\\ud800\"", "column 13: this escape"},
        {"@:\"\\U00110000\"", "column 13: this escape"},
        {"@:\"\xff\"", "column 13: expected UTF-8"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(parse(cases[i][0]));
        assert_int_equal(err.status, STATUS_INVALID_ARGUMENT);
        if (!strstr(err.message, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], err.message);
    }
}

static void empty_filter_matches_all(UNUSED void **state)
{
    assert_true(filter_is_empty(parse("")));
    assert_true(filter_matches(parse(""), &sample));
    assert_true(filter_matches(parse(""), &(PubsubMessage){0}));
}

static void size_is_limited(UNUSED void **state)
{
    assert_non_null(parse(arena_printf(&arena, "@:%0245d", 0)));
    assert_null(parse(arena_printf(&arena, "@:%0246d", 0)));
    assert_non_null(strstr(err.message, "longer than 256 bytes"));
}

/* The property test writes random text and works out its verdict as it goes, with no parser. */
static const char *const keys[] = {"a", "ab", "A", "n-1", "OR"};
static const char *const values[] = {"", "r", "re", "red", "a\"\\ b"};

struct writer {
    uint64_t seed;
    const char *value_of[COUNT_OF(keys)]; /* NULL where the message lacks the key */
    struct buffer text;
};

static size_t pick(struct writer *writer, size_t bound)
{
    return seeded_below(&writer->seed, bound);
}

static void write_string(struct writer *writer, const char *string)
{
    buffer_add_text(&writer->text, "\"");
    for (const char *c = string; *c; c++) {
        size_t spelling = pick(writer, 8);
        buffer_printf(&writer->text,
                      spelling == 0        ? "\\x%02x"
                      : spelling == 1      ? "\\%03o"
                      : spelling == 2      ? "\\u%04X"
                      : strchr("\"\\", *c) ? "\\%c"
                                           : "%c",
                      *c);
    }
    buffer_add_text(&writer->text, "\"");
}

static bool write_test(struct writer *writer)
{
    static const char *const forms[][3] = {
        {"attributes:", NULL, ""},
        {"attributes.", " = ", ""},
        {"attributes.", "!=", ""},
        {"hasPrefix(attributes.", ", ", ")"},
    };
    size_t form = pick(writer, COUNT_OF(forms)), key = pick(writer, COUNT_OF(keys));
    const char *value = values[pick(writer, COUNT_OF(values))], *actual = writer->value_of[key];

    buffer_add_text(&writer->text, forms[form][0]);
    if (pick(writer, 3))
        buffer_add_text(&writer->text, keys[key]);
    else
        write_string(writer, keys[key]);
    if (forms[form][1]) {
        buffer_add_text(&writer->text, forms[form][1]);
        write_string(writer, value);
    }
    buffer_add_text(&writer->text, forms[form][2]);

    bool equal = actual && strcmp(actual, value) == 0;
    bool verdicts[] = {actual, equal, !equal, actual && strstr(actual, value) == actual};
    return verdicts[form];
}

static bool write_expression(struct writer *writer, int depth)
{
    bool all = pick(writer, 2);
    size_t count = 1 + pick(writer, 3), true_count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t sign = pick(writer, 4);
        bool nested = depth > 0 && pick(writer, 3) == 0;
        buffer_add_text(&writer->text, i == 0 ? "" : all ? " AND " : " OR ");
        buffer_add_text(&writer->text, (const char *[]){"NOT ", "-", "", " "}[sign]);
        buffer_add_text(&writer->text, nested ? "(" : "");
        bool verdict = nested ? write_expression(writer, depth - 1) : write_test(writer);
        buffer_add_text(&writer->text, nested ? ")" : "");
        true_count += sign < 2 ? !verdict : verdict;
    }
    return all ? true_count == count : true_count > 0;
}

static PubsubMessage random_message(struct writer *writer)
{
    PubsubMessage message = {.attributes = ARENA_ARRAY(&arena, Attribute *, COUNT_OF(keys))};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (pick(writer, 3) == 0)
            continue;
        const char *value = writer->value_of[i] = values[pick(writer, COUNT_OF(values))];
        Attribute *attribute = ARENA_NEW(&arena, Attribute);
        attribute->key = (ProtobufCBinaryData){strlen(keys[i]), (uint8_t *)keys[i]};
        attribute->value = (ProtobufCBinaryData){strlen(value), (uint8_t *)value};
        message.attributes[message.n_attributes++] = attribute;
    }
    return message;
}

static void random_filters_agree_with_their_writer(UNUSED void **state)
{
    int seen[2] = {0};
    for (uint64_t seed = 0; seed < 20000; seed++) {
        struct writer writer = {.seed = seed};
        PubsubMessage message = random_message(&writer);
        bool verdict = write_expression(&writer, 3);
        if (writer.text.size > FILTER_MAX_SIZE) {
            assert_null(parse(buffer_text(&writer.text)));
        } else {
            assert_verdict(buffer_text(&writer.text), &message, verdict);
            seen[verdict]++;
        }
        buffer_clear(&writer.text);
        arena_clear(&arena);
    }
    assert_true(seen[false] > 5000 && seen[true] > 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(true_filters_match),
        cmocka_unit_test(false_filters_do_not_match),
        cmocka_unit_test(errors_name_the_column_and_the_cause),
        cmocka_unit_test(empty_filter_matches_all),
        cmocka_unit_test(size_is_limited),
        cmocka_unit_test(random_filters_agree_with_their_writer),
    };
    return cmocka_run_group_tests(tests, NULL, clear_arena);
}
