#include "support/unit.h"

#include <string.h>

#include "model/header.h"
#include "model/target.h"

static const char *refusal_of(const char *path)
{
    return target_path_refusal(path, strlen(path));
}

static void ordinary_paths_pass(UNUSED void **state)
{
    static const char *const paths[] = {"",       "/",      "/a/b/",   "/a.b/..c/.d", "/100%25",
                                        "/a%2Fb", "/a@b.c", "/%C3%A9", "/a;v=1",      "/50%"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (refusal_of(paths[i]))
            fail_msg("%s: %s", paths[i], refusal_of(paths[i]));
}

static void escapes_are_refused(UNUSED void **state)
{
    static const char *const paths[] = {
        "x",
        "@x/",
        ":81/",
        "//x",
        "/%2f/x",
        "/..",
        "/./x",
        "/..;/x",
        "/.. /x",
        "/..%20/x",
        "/.../x",
        "/..%3f",
        "/a\\b",
        "/a%5Cb",
        "/a?b",
        "/a#b",
        "/a\r\n",
        "/a%00",
        "/%c0%ae%c0%ae/",
        "/%u002e%u002e/",
        "/%EF%BC%8E%EF%BC%8E/",
        "/%2525252541",
        "/%%32e%%32e/",
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (!refusal_of(paths[i]))
            fail_msg("%s passed", paths[i]);
    assert_non_null(target_path_refusal("/a\0/b", 5));
}

static void a_climb_is_refused_however_it_is_encoded(UNUSED void **state)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < 5000; trial++) {
        struct buffer path = {0};
        buffer_add_text(&path, trial % 2 ? "/a/../b" : "/a/..");
        for (uint64_t rounds = seeded_below(&seed, 6); rounds > 0; rounds--) {
            struct buffer encoded = {0};
            for (size_t i = 0; i < path.size; i++) {
                uint64_t way = i == 0 ? 2 : seeded_below(&seed, path.data[i] == '%' ? 2 : 4);
                buffer_printf(&encoded,
                              way == 0   ? "%%%02x"
                              : way == 1 ? "%%%02X"
                                         : "%c",
                              path.data[i]);
            }
            buffer_clear(&path);
            path = encoded;
        }
        if (!target_path_refusal(path.data, path.size))
            fail_msg("%s passed", buffer_text(&path));
        buffer_clear(&path);
    }
}

static void joins_under_the_endpoint(UNUSED void **state)
{
    static const char *const cases[][4] = {
        {"https://h", "", "", "/"},
        {"https://h:1?k=v", "/a", "", "/a?k=v"},
        {"https://h/b/", "", "q", "/b/?q"},
        {"https://h/b/#f?x", "/a", "x=1", "/b/a?x=1"},
        {"https://h/b?k=v", "/", "kk=k&&=", "/b/?k=v&kk=k&&="},
        {"https://h/b?k=v", "", "a=1&k=2", NULL},
        {"https://h/b?k=v", "", "a=1;%6B[]=2", NULL},
        {"https://h/b?a=1&my_key", "", "+My.key", NULL},
        {"https://h/b", "", "a HTTP/1.1", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *row = cases[i];
        struct buffer out = {0};
        const char *refusal =
            target_join(row[0], row[1], strlen(row[1]), row[2], strlen(row[2]), &out);
        assert_int_equal(!refusal, row[3] != NULL);
        if (row[3])
            assert_string_equal(buffer_text(&out), row[3]);
        buffer_clear(&out);
    }
}

static void nul_is_no_part_of_a_header(UNUSED void **state)
{
    assert_true(header_is_name("a-b", 3) && header_is_value("a\tb", 3));
    assert_false(header_is_name("a\0b", 3) || header_is_value("a\0b", 3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_paths_pass),
        cmocka_unit_test(escapes_are_refused),
        cmocka_unit_test(a_climb_is_refused_however_it_is_encoded),
        cmocka_unit_test(joins_under_the_endpoint),
        cmocka_unit_test(nul_is_no_part_of_a_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
