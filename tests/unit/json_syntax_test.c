#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

#include "cli/client/json_syntax.h"

static const char whole[] = "{ \"a\\\"\\u00e9\" :\t[-0.5e+3, 10E2, 0, true, false, null, \"é\\n\", "
                            "[], {}], \"\": {\"b\":1}}";

static void every_kind_of_value_passes(UNUSED void **state)
{
    const char *const texts[] = {whole, "0", "-1", "\"\"", "null", " [ ] "};
    struct error err;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_true(json_syntax_check(texts[i], &err));
}

static void no_prefix_of_an_object_passes(UNUSED void **state)
{
    struct error err;
    for (size_t size = 0; size < strlen(whole); size++) {
        char *prefix = strndup(whole, size);
        assert_false(json_syntax_check(prefix, &err));
        free(prefix);
    }
}

static void errors_name_the_place_and_the_cause(UNUSED void **state)
{
    static const struct {
        const char *text, *cause;
    } cases[] = {
        {"{'a':1}", "not JSON at byte 2"},
        {"[NaN]", "not JSON at byte 2"},
        {"[1,]", "not JSON at byte 4"},
        {"[01]", "not JSON at byte 3"},
        {"[1.]", "not JSON at byte 4"},
        {"[1e]", "not JSON at byte 4"},
        {"[1}", "not JSON at byte 3"},
        {"{\"a\" 1}", "not JSON at byte 6"},
        {"\"\t\"", "not JSON at byte 2"},
        {"\"\\x\"", "not JSON at byte 3"},
        {"\"\\u12g4\"", "not JSON at byte 6"},
        {"{", "whole on one line"},
        {"{}\r{}", "more follows its JSON at byte 4"},
    };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(json_syntax_check(cases[i].text, &err));
        if (!strstr(err.message, cases[i].cause))
            fail_msg("%s: %s", cases[i].text, err.message);
    }
}

static void nesting_is_limited(UNUSED void **state)
{
    static char text[MIB];
    struct error err;
    memset(text, '[', 1000);
    memset(text + 1000, ']', 1000);
    assert_true(json_syntax_check(text, &err));
    memset(text, '[', sizeof text - 1);
    assert_false(json_syntax_check(text, &err));
    assert_non_null(strstr(err.message, "too deep"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_value_passes),
        cmocka_unit_test(no_prefix_of_an_object_passes),
        cmocka_unit_test(errors_name_the_place_and_the_cause),
        cmocka_unit_test(nesting_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
