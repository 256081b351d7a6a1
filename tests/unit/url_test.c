/* These tests only parse: nothing is looked up or dialled. */
#include "support/unit.h"

#include <stdio.h>
#include <string.h>

#include "model/url.h"

static void assert_accepted(const char *url, bool allow_plaintext)
{
    struct error err;
    if (!url_check_endpoint(url, allow_plaintext, &err))
        fail_msg("%s: %s", url, err.message);
}

static void assert_refused(const char *url, bool allow_plaintext, const char *cause)
{
    struct error err;
    if (url_check_endpoint(url, allow_plaintext, &err))
        fail_msg("%s was accepted", url);
    if (!strstr(err.message, cause) || strstr(err.message, "hunter2"))
        fail_msg("%s: %s", url, err.message);
    assert_int_equal(err.status, STATUS_INVALID_ARGUMENT);
}

static void https_and_loopback_are_accepted(UNUSED void **state)
{
    static const char *const urls[] = {
        "https://example.com",
        "HTTPS://example.com:8443/a@b?token=c@d#e",
        "https://[2001:db8::1]/",
        "http://localhost",
        "http://LocalHost:8080/push",
        "http://127.0.0.1:1/",
        "http://127.1/",
        "http://[::1]:80/",
        "http://[0:0:0:0:0:0:0:1]/",
    };
    for (size_t i = 0; i < COUNT_OF(urls); i++)
        assert_accepted(urls[i], false);
}

static void other_plain_http_needs_permission(UNUSED void **state)
{
    static const char *const urls[] = {
        "http://example.com/?key=hunter2",
        "http://localhost.example.com/",
        "http://127.0.0.1.example.com/",
        "http://example.com/localhost",
        "http://example.com#@localhost",
        "http://0.0.0.0/",
        "http://[::]/",
        "http://192.0.2.1/",
    };
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        assert_refused(urls[i], false, "delivery.allow_plaintext");
        assert_accepted(urls[i], true);
    }
}

static void credentials_are_refused_and_not_repeated(UNUSED void **state)
{
    assert_refused("https://me:hunter2@example.com/", true, "user or a password");
    assert_refused("https://hunter2@example.com/", true, "user or a password");
    assert_refused("https://:hunter2@example.com/", true, "user or a password");
    assert_refused("http://localhost:hunter2@example.com/", false, "user or a password");
    assert_refused("https://me:hunter2/x@example.com/", true, "not a valid URL");
    assert_refused("ftp://me:hunter2@example.com/", true, "https://");
}

static void malformed_urls_are_refused(UNUSED void **state)
{
    assert_refused("https://example.com/voilà", true, "percent-encode");
    assert_refused("https://bücher.example/", true, "punycode");
    static const char *const unschemed[] = {"",         "example.com", "file:///etc/hosts",
                                            "https:/a", "https:///a",  " https://a"};
    static const char *const invalid[] = {
        "https://",         "https://a b/",  "https://a/b c", "https://a/\r\nHost: b",
        "https://a:65536/", "https://[::1/", "https://?a"};
    for (size_t i = 0; i < COUNT_OF(unschemed); i++)
        assert_refused(unschemed[i], true, "must start with https://");
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_refused(invalid[i], true, "not a valid URL");
    assert_refused("https://[fe80::1%25eth0]/", true, "IPv6 zone");
}

static void size_is_limited(UNUSED void **state)
{
    char url[URL_MAX_SIZE + 2] = "https://a/";
    memset(url + strlen(url), 'x', URL_MAX_SIZE - strlen(url));
    assert_accepted(url, false);
    url[URL_MAX_SIZE] = 'x';
    assert_refused(url, false, "longer than 2048 bytes");
}

static void spelling_does_not_change_what_is_loopback(UNUSED void **state)
{
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        unsigned network = 126 + seeded_below(&seed, 3), rest = seeded_below(&seed, 1 << 24);
        char urls[4][64];
        snprintf(urls[0], 64, "http://%u.%u.%u.%u/", network, rest >> 16, rest >> 8 & 255,
                 rest & 255);
        snprintf(urls[1], 64, "http://%u/", network << 24 | rest);
        snprintf(urls[2], 64, "http://%#x/", network << 24 | rest);
        snprintf(urls[3], 64, "http://%#o.%u/", network, rest);
        for (size_t j = 0; j < COUNT_OF(urls); j++)
            assert_int_equal(url_check_endpoint(urls[j], false, &(struct error){0}),
                             network == 127);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(https_and_loopback_are_accepted),
        cmocka_unit_test(other_plain_http_needs_permission),
        cmocka_unit_test(credentials_are_refused_and_not_repeated),
        cmocka_unit_test(malformed_urls_are_refused),
        cmocka_unit_test(size_is_limited),
        cmocka_unit_test(spelling_does_not_change_what_is_loopback),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
