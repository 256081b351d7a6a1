#include "api/route.h"

#include <string.h>

#include "support/unit.h"

static const struct method methods[] = {
    {.service = "a.Schemas", .name = "*", .route = "* projects/{}/schemas/**"},
    {.service = "a.Schemas", .name = "List", .route = "GET projects/{}/schemas"},
    {.service = "a.Topics", .name = "Get", .route = "GET projects/{}/topics/{}"},
    {.service = "a.Topics", .name = "Publish", .route = "POST projects/{}/topics/{}:publish"},
    {.service = "a.Topics", .name = "Stream"},
    {.name = "Children", .route = "GET projects/{}/topics/{}/subscriptions"},
    {.name = "Policy", .route = "* projects/{}/{}/{}:getIamPolicy"},
    {0},
};

static void assert_route(const char *verb, const char *path, const char *method, const char *name)
{
    size_t name_size;
    const struct method *found = route_find_rest(methods, verb, path, strlen(path), &name_size);
    assert_string_equal(found ? found->name : "", method);
    if (found) {
        assert_int_equal(name_size, strlen(name));
        assert_memory_equal(path, name, name_size);
    }
}

static void finds_rest_methods(UNUSED void **state)
{
    assert_route("GET", "projects/p/topics/t", "Get", "projects/p/topics/t");
    assert_route("POST", "projects/p/topics/t:publish", "Publish", "projects/p/topics/t");
    assert_route("GET", "projects/p/topics/t/subscriptions", "Children", "projects/p/topics/t");
    assert_route("GET", "projects/a.com:p/topics/t", "Get", "projects/a.com:p/topics/t");
    assert_route("GET", "projects/p/topics/t:getIamPolicy", "Policy", "projects/p/topics/t");
    assert_route("GET", "projects/p/schemas", "List", "projects/p");
    assert_route("DELETE", "projects/p/schemas/s/x:y", "*", "projects/p");
}

static void near_misses_find_nothing(UNUSED void **state)
{
    static const char *const misses[][2] = {
        {"GE", "projects/p/topics/t"},
        {"GETS", "projects/p/topics/t"},
        {"", "projects/p/topics/t"},
        {"GET", "projects/p/topics/"},
        {"GET", "projects//topics/t"},
        {"GET", "projects/p/topics/t/"},
        {"GET", "projects/p/topics/t:publish"},
        {"POST", "projects/p/topics/t:publis"},
        {"POST", "projects/p/topics/t:publishes"},
        {"GET", ""},
    };
    for (size_t i = 0; i < COUNT_OF(misses); i++)
        assert_route(misses[i][0], misses[i][1], "", "");
}

static void finds_grpc_methods(UNUSED void **state)
{
    assert_ptr_equal(route_find_grpc(methods, "/a.Topics/Stream"), &methods[4]);
    assert_ptr_equal(route_find_grpc(methods, "/a.Schemas/List"), &methods[1]);
    assert_ptr_equal(route_find_grpc(methods, "/a.Schemas/Other"), &methods[0]);
    static const char *const misses[] = {
        "", "*", "/", "/Get", "//Children", "/a.Topic/Get", "/a.Topicss/Get", "/a.Topics/List",
    };
    for (size_t i = 0; i < COUNT_OF(misses); i++)
        assert_null(route_find_grpc(methods, misses[i]));
}

static void names_survive_each_clients_escaping(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"a%2Bb%25c", "a+b%c"},     {"a+b%c", "a+b%c"},
        {"a+b%25c", "a+b%c"},       {"caf%25C3%25A9", "caf%C3%A9"},
        {"caf%C3%A9", "caf%C3%A9"}, {"a%2Fb%00%", "a%2Fb%00%"},
        {"%2525", "%25"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(route_unescape_name(cases[i][0], strlen(cases[i][0]), &arena),
                            cases[i][1]);
    arena_clear(&arena);
}

static void any_escaped_parameter_comes_back(UNUSED void **state)
{
    uint64_t seed = 1;
    for (int round = 0; round < 1000; round++) {
        struct arena arena = {0};
        char text[16] = "";
        const char *query = "%24k+y=";
        for (size_t i = 0, size = seeded_below(&seed, sizeof text); i < size; i++) {
            text[i] = (char)(1 + seeded_below(&seed, 255));
            query = arena_printf(&arena, "%s%%%02x", query, (unsigned char)text[i]);
        }
        query = arena_printf(&arena, "%s&&next", query);

        char *key;
        char *value;
        struct error err;
        assert_true(route_take_parameter(&query, &key, &value, &arena, &err));
        assert_string_equal(key, "$k y");
        assert_string_equal(value, text);
        assert_string_equal(query, "next");
        arena_clear(&arena);
    }
}

static void bad_escapes_are_refused(UNUSED void **state)
{
    const char *queries[] = {"a=%", "a=%4", "a=%zz", "a=x%00y", "%=b"};
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        char *key;
        char *value;
        struct error err;
        assert_false(route_take_parameter(&queries[i], &key, &value, &arena, &err));
        assert_int_equal(err.status, STATUS_INVALID_ARGUMENT);
    }
    arena_clear(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_rest_methods),
        cmocka_unit_test(near_misses_find_nothing),
        cmocka_unit_test(finds_grpc_methods),
        cmocka_unit_test(names_survive_each_clients_escaping),
        cmocka_unit_test(any_escaped_parameter_comes_back),
        cmocka_unit_test(bad_escapes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
