/* The rules alone: nothing here opens a socket. */
#include "push/transport/egress.h"

#include <stdio.h>
#include <string.h>

#include "model/validate.h"
#include "model/zone.h"
#include "support/samples.h"
#include "support/unit.h"

static const struct egress with_auth = {0}, without_auth = {.opens_loopback = true},
                           emulator = {.opens_loopback = true, .opens_private = true};
static const struct egress_class from_file = {0}, from_api = {.guarded = true},
                                 plaintext = {.confined = true};

static const char *const members[] = {
    [ZONE_PUBLIC] = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 "
                    "128.0.0.0 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0 "
                    "192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 223.255.255.255 "
                    "::ffff:11.0.0.1 64:ff9b::11.0.0.1 2000:: 2001:200:: 2003:: 3fff:1000::",
    [ZONE_LOOPBACK] = "127.0.0.0 127.255.255.255 ::1 ::ffff:127.0.0.1",
    [ZONE_PRIVATE] = "10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 172.16.0.0 172.31.255.255 "
                     "192.168.0.0 192.168.255.255 ::ffff:10.0.0.1 fc00:: fdff::1",
    [ZONE_SPECIAL] =
        "0.0.0.0 0.255.255.255 169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192 192.0.2.1 "
        "192.31.196.1 192.52.193.1 192.88.99.1 192.175.48.1 198.18.0.0 198.19.255.255 198.51.100.1 "
        "203.0.113.1 224.0.0.0 240.0.0.0 255.255.255.255 :: ::ffff:0.0.0.0 ::ffff:169.254.169.254 "
        "::127.0.0.1 ::11.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::127.0.0.1 64:ff9b::10.0.0.1 "
        "64:ff9b::169.254.169.254 64:ff9b:1::11.0.0.1 100::1 2001::1 2001:1ff::1 2001:db8::1 "
        "2002:7f00:1:: 2002:b00:1:: 2620:4f:8000::1 3fff:fff::1 5f00::1 fd00:ec2::254 fd20:ce::254 "
        "fe80::1 fec0::1 ff02::1",
};

static const char *refusal(const struct egress *egress, struct egress_class class,
                           enum egress_way way, const char *text)
{
    struct address address;
    assert_true(address_parse(text, &address));
    return egress_refusal(egress, class, way, &address);
}

static void assert_zone(const struct egress *egress, struct egress_class class, enum zone zone,
                        bool open)
{
    char text[INET6_ADDRSTRLEN];
    int size;
    for (const char *rest = members[zone]; sscanf(rest, "%45s%n", text, &size) == 1; rest += size) {
        const char *reason = refusal(egress, class, EGRESS_DIRECT, text);
        if (open != !reason)
            fail_msg("%s is %s", text, reason ? "refused" : "open");
        if (reason)
            assert_non_null(strstr(reason, class.guarded ? "egress.allow" : "allow_plaintext"));
    }
}

static void each_mode_opens_its_zones(UNUSED void **state)
{
    for (enum zone zone = ZONE_PUBLIC; zone <= ZONE_SPECIAL; zone++) {
        assert_zone(&with_auth, from_file, zone, true);
        assert_zone(&with_auth, from_api, zone, zone == ZONE_PUBLIC);
        assert_zone(&without_auth, from_api, zone, zone == ZONE_PUBLIC || zone == ZONE_LOOPBACK);
        assert_zone(&emulator, from_api, zone, zone != ZONE_SPECIAL);
        assert_zone(&without_auth, plaintext, zone, zone == ZONE_LOOPBACK);
        assert_zone(&emulator, plaintext, zone, zone == ZONE_LOOPBACK || zone == ZONE_PRIVATE);
    }
}

static void allow_opens_its_ranges_but_not_to_plaintext(UNUSED void **state)
{
    struct address_range range;
    assert_true(address_range_parse("10.8.0.0/16", &range, &(struct error){0}));
    struct egress egress = {.allowed = &range, .allowed_count = 1};
    assert_null(refusal(&egress, from_api, EGRESS_DIRECT, "10.8.255.255"));
    assert_null(refusal(&egress, from_api, EGRESS_DIRECT, "::ffff:10.8.0.1"));
    assert_non_null(refusal(&egress, from_api, EGRESS_DIRECT, "10.9.0.0"));
    assert_non_null(refusal(&egress, from_api, EGRESS_DIRECT, "64:ff9b::10.8.0.1"));
    assert_non_null(refusal(&egress, plaintext, EGRESS_DIRECT, "10.8.0.1"));
}

static void loopback_never_goes_to_a_proxy_elsewhere(UNUSED void **state)
{
    struct egress egress = {.opens_loopback = true, .proxy = "http://proxy.test:3128"};
    assert_int_equal(egress_way(&egress, from_file, "https://a.test/"), EGRESS_PROXY_BY_NAME);
    assert_int_equal(egress_way(&egress, from_api, "https://a.test/"), EGRESS_PROXY_BY_ADDRESS);
    assert_int_equal(egress_way(&egress, plaintext, "http://a.test/"), EGRESS_PROXY_BY_ADDRESS);
    assert_int_equal(egress_way(&egress, from_api, "https://127.1/"), EGRESS_DIRECT);
    assert_non_null(refusal(&egress, from_api, EGRESS_PROXY_BY_ADDRESS, "127.0.0.1"));
    egress.proxy_is_loopback = true;
    assert_int_equal(egress_way(&egress, from_api, "https://127.1/"), EGRESS_PROXY_BY_ADDRESS);
    assert_null(refusal(&egress, from_api, EGRESS_PROXY_BY_ADDRESS, "127.0.0.1"));
}

static void a_forbidden_literal_is_refused_at_once(UNUSED void **state)
{
    static const char *const urls[] = {
        "https://localhost/",       "https://127.1/?hunter2", "https://2130706433/",
        "https://0x7f.1/",          "https://0177.0.0.1/",    "https://[::1]:8/",
        "https://[::ffff:7f00:1]/",
    };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        assert_true(egress_check_url(&without_auth, urls[i], &err));
        assert_false(egress_check_url(&with_auth, urls[i], &err));
        assert_mentions(&err, "egress.allow");
        assert_null(strstr(err.message, "hunter2"));
    }
    assert_false(egress_check_url(&without_auth, "https://10.0.0.1/", &err));
    assert_true(egress_check_url(&with_auth, "https://11.0.0.1/", &err));
    assert_true(egress_check_url(&with_auth, "https://a.test/", &err));
    assert_true(egress_check_url(&with_auth, "", &err));
}

static bool validates(char *url)
{
    PushConfig push = PUSH_CONFIG__INIT;
    push.push_endpoint = url;
    Subscription subscription = SUBSCRIPTION__INIT;
    subscription.name = "projects/shop/subscriptions/billing";
    subscription.topic = "projects/shop/topics/orders";
    subscription.push_config = &push;
    return validate_subscription(&subscription, &samples, &(struct error){0});
}

static void the_emulator_takes_plaintext_that_may_be_private(UNUSED void **state)
{
    for (int allow = 1; allow >= 0; allow--) {
        validate_allow_private_plaintext(allow);
        assert_int_equal(validates("http://billing:8080/"), allow);
        assert_int_equal(validates("http://172.18.0.2/"), allow);
        assert_true(validates("http://localhost/"));
        assert_false(validates("http://11.0.0.1/"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_mode_opens_its_zones),
        cmocka_unit_test(allow_opens_its_ranges_but_not_to_plaintext),
        cmocka_unit_test(loopback_never_goes_to_a_proxy_elsewhere),
        cmocka_unit_test(a_forbidden_literal_is_refused_at_once),
        cmocka_unit_test(the_emulator_takes_plaintext_that_may_be_private),
    };
    return cmocka_run_group_tests(tests, NULL, samples_clear);
}
