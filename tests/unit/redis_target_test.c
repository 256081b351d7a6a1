#include "support/unit.h"

#include <string.h>

#include "redis/inspect.h"
#include "redis/target.h"

static void assert_same_text(const char *actual, const char *expected)
{
    assert_string_equal(actual ? actual : "(none)", expected ? expected : "(none)");
}

static void urls_are_taken_apart(UNUSED void **state)
{
    static const struct {
        const char *url, *description, *user, *password;
    } cases[] = {
        {"redis://cache", "redis://cache:6379", NULL, NULL},
        {"REDIS://cache:7000/", "redis://cache:7000", NULL, NULL},
        {"redis://:p%40ss:w+rd@[::1]/12", "redis://[::1]:6379/12", NULL, "p@ss:w+rd"},
        {"rediss://a%20user:secret@cache:1/0", "rediss://cache:1", "a user", "secret"},
        {"unix:///run/a%20b.sock", "unix:///run/a b.sock", NULL, NULL},
        {"unix://user:secret@/run/redis.sock?db=3", "unix:///run/redis.sock?db=3", "user",
         "secret"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct redis_target *target =
            redis_target_new(cases[i].url, NULL, REDIS_DURABILITY_ALWAYS, &err);
        assert_non_null(target);
        assert_string_equal(redis_target_describe(target), cases[i].description);
        assert_same_text(target->url.user, cases[i].user);
        assert_same_text(target->url.password, cases[i].password);
        redis_target_free(target);
    }
}

static void bad_urls_are_refused_without_quoting_them(UNUSED void **state)
{
    static const struct {
        const char *url, *reason;
    } cases[] = {
        {"", "must start with"},
        {"cache:6379", "must start with"},
        {"http://:secret@cache", "must start with"},
        {"redis://:6379", "needs a host"},
        {"redis://cache:0", "needs a port"},
        {"redis://cache:65536", "not of the form"},
        {"redis://secret@cache", "USER:PASSWORD or :PASSWORD"},
        {"redis://:secret#1@cache", "percent-encoded"},
        {"redis://:secret/1@cache", "percent-encoded"},
        {"redis://:secret%zz@cache", "percent-encoded"},
        {"redis://:secret%00@cache", "%00"},
        {"redis://cache/secret", "database number"},
        {"redis://cache/99999999999", "database number"},
        {"redis://cache?password=secret", "no options"},
        {"unix://run/redis.sock", "absolute path"},
        {"unix:///redis.sock?password=secret", "?db=NUMBER"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_false(redis_url_check(cases[i].url, &err));
        if (!strstr(err.message, cases[i].reason) || strstr(err.message, "secret"))
            fail_msg("%s: %s", cases[i].url, err.message);
    }
}

static void a_ca_file_must_be_usable(UNUSED void **state)
{
    struct error err;
    assert_null(redis_target_new("redis://cache", "/dev/null", REDIS_DURABILITY_NONE, &err));
    assert_non_null(strstr(err.message, "needs a rediss://"));
    assert_null(redis_target_new("rediss://cache", "/dev/null", REDIS_DURABILITY_NONE, &err));
    assert_non_null(strstr(err.message, "no PEM certificate"));
}

#define FIT "role:master\r\nmaxmemory_policy:noeviction\r\naof_enabled:1\r\n"

static void versions_and_loading_are_read_from_info(UNUSED void **state)
{
    enum redis_durability always = REDIS_DURABILITY_ALWAYS;
    struct error err;
    assert_true(redis_inspect_info("redis_version:10.0.1\r\n" FIT, REDIS_ROLE_LONE, always, &err));
    assert_true(redis_inspect_info("redis_version:7.2.4\r\nasync_loading:1\r\n" FIT,
                                   REDIS_ROLE_LONE, always, &err));

    assert_false(redis_inspect_info("redis_version:6.2.14\r\n" FIT, REDIS_ROLE_LONE, always, &err));
    assert_int_equal(err.status, STATUS_FAILED_PRECONDITION);
    assert_non_null(strstr(err.message, "\"6.2.14\": use Redis 7"));

    assert_false(redis_inspect_info("redis_version:7.0.0\r\nloading:1\r\n" FIT, REDIS_ROLE_LONE,
                                    always, &err));
    assert_int_equal(err.status, STATUS_UNAVAILABLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_are_taken_apart),
        cmocka_unit_test(bad_urls_are_refused_without_quoting_them),
        cmocka_unit_test(a_ca_file_must_be_usable),
        cmocka_unit_test(versions_and_loading_are_read_from_info),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
