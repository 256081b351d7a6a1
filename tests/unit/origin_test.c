#include "api/origin.h"

#include "support/unit.h"

static struct origin_guard guard;

static bool allows(const char *host, const char *origin, const char *fetch_site)
{
    struct error err = {0};
    bool allowed = origin_check(&guard, host, origin, fetch_site, &err);
    assert_int_equal(err.status, allowed ? STATUS_OK : STATUS_PERMISSION_DENIED);
    return allowed;
}

static void only_loopback_hosts_pass(UNUSED void **state)
{
    static const char *const bad[] = {
        "",
        "example.com",
        "localhost.example.com",
        "127.0.0.1.example.com",
        "localhost@example.com",
        "localhost/example.com",
        "localhost:port",
        "0.0.0.0:8085",
        "[::2]",
    };
    static const char *const good[] = {NULL, "localhost", "LocalHost:1", "127.9.0.1:80",
                                       "[::1]:80"};
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(allows(good[i], NULL, NULL));
        for (size_t j = 0; j < COUNT_OF(bad); j++)
            assert_false(allows(bad[j], NULL, NULL));
    }
}

static void only_its_own_pages_pass(UNUSED void **state)
{
    assert_true(allows("localhost:80", "http://localhost:80", "same-origin"));
    assert_true(allows("localhost:80", NULL, "none"));
    assert_false(allows("localhost:80", "http://localhost:8000", NULL));
    assert_false(allows("localhost:80", "null", NULL));
    assert_false(allows(NULL, "http://localhost:80", NULL));
    assert_false(allows("localhost:80", NULL, "cross-site"));
    assert_false(allows("localhost:80", NULL, "same-site"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_loopback_hosts_pass),
        cmocka_unit_test(only_its_own_pages_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
