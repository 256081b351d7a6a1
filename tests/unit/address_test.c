#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "base/address.h"
#include "support/unit.h"

static bool holds(const char *range_text, const char *address_text)
{
    struct address_range range;
    struct address address;
    assert_true(address_range_parse(range_text, &range, &(struct error){0}));
    assert_true(address_parse(address_text, &address));
    return address_in_ranges(&address, &range, 1);
}

static void a_mapped_address_is_ipv4(UNUSED void **state)
{
    assert_true(holds("10.8.0.0/16", "::ffff:10.8.1.2"));
    assert_true(holds("::ffff:10.8.0.0/112", "10.8.1.2"));
    assert_false(holds("10.8.0.0/16", "::10.8.1.2"));
    assert_false(holds("::/0", "10.8.1.2"));
    assert_false(holds("0.0.0.0/0", "::1"));
    assert_true(holds("::/0", "::1"));
}

static void a_lone_address_holds_only_itself(UNUSED void **state)
{
    assert_true(holds("10.0.0.2", "10.0.0.2"));
    assert_false(holds("10.0.0.2", "10.0.0.3"));
    assert_true(holds("fd00::2", "fd00:0::2"));
    assert_false(holds("fd00::2", "fd00::3"));
}

static void a_range_holds_what_shares_its_prefix(UNUSED void **state)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        int prefix = (int)seeded_below(&seed, 33), flipped = (int)seeded_below(&seed, 32);
        uint32_t inside = (uint32_t)seeded_next(&seed);
        uint32_t first = htonl(inside & (uint32_t)(UINT64_MAX << (32 - prefix)));
        uint32_t other = htonl(inside ^ (0x80000000U >> flipped));
        char text[INET_ADDRSTRLEN], range[32];
        snprintf(range, sizeof range, "%s/%d", inet_ntop(AF_INET, &first, text, sizeof text),
                 prefix);
        assert_int_equal(holds(range, inet_ntop(AF_INET, &other, text, sizeof text)),
                         flipped >= prefix);
    }
}

static void bad_ranges_are_refused(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"", "an IP address"},
        {"example.com", "an IP address"},
        {"10.8/16", "an IP address"},
        {"010.0.0.0/8", "an IP address"},
        {"[::1]", "an IP address"},
        {"0000:0000:0000:0000:0000:ffff:100.100.100.1000", "an IP address"},
        {"10.0.0.0/", "0 to 32"},
        {"10.0.0.0/33", "0 to 32"},
        {"10.0.0.0/-1", "0 to 32"},
        {"10.0.0.0/8/8", "0 to 32"},
        {"::/129", "0 to 128"},
        {"10.8.0.1/16", "first address"},
        {"fd00::/7", "first address"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_false(address_range_parse(cases[i][0], &(struct address_range){0}, &err));
        assert_non_null(strstr(err.message, cases[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mapped_address_is_ipv4),
        cmocka_unit_test(a_lone_address_holds_only_itself),
        cmocka_unit_test(a_range_holds_what_shares_its_prefix),
        cmocka_unit_test(bad_ranges_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
