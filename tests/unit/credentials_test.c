#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

#include "push/credentials/scrub.h"
#include "push/credentials/token_schedule.h"
#include "push/credentials/token_source.h"
#include "push/credentials/webhook.h"
#include "support/samples.h"

static void assert_scrubs(const char *reply, bool was_cut, const char *expected)
{
    struct buffer secrets = {0};
    scrub_note(&secrets, "pin");
    scrub_note(&secrets, "abcdefgh/ijklmnopq");
    char *text = arena_text(&samples, reply);
    scrub_text(text, strlen(text), was_cut, &secrets);
    assert_string_equal(text, expected);
    buffer_clear(&secrets);
}

static void scrubs_whole_escaped_and_cut_echoes(UNUSED void **state)
{
    assert_scrubs("a pin, abcdefgh/ijklmnopq.", false, "a ***, ******************.");
    assert_scrubs("abcdefgh%2Fijklmnopq", false, "********%2F*********");
    assert_scrubs("got abc", true, "got ***");
    assert_scrubs("got abc", false, "got abc");
}

/* Customers hold derived secrets. The expected one is from `openssl mac`. */
static void derived_secrets_never_change(UNUSED void **state)
{
    struct webhook_secret master;
    assert_true(webhook_read_secret("whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA", &master));
    struct webhook_secret secret = webhook_derive(&master, 1, 2);
    struct buffer text = {0};
    webhook_write_secret(&secret, &text);
    assert_string_equal(buffer_text(&text), "whsec_CQdSur4c8XaXR1TBanch/eYND0P+fOvtolszA5cSQTc=");
    buffer_clear(&text);
}

static void a_token_is_renewed_while_it_is_still_good(UNUSED void **state)
{
    for (micros lifetime = SECOND; lifetime <= DAY; lifetime *= 2) {
        struct token_schedule schedule = {0};
        assert_true(token_schedule_fetched(&schedule, 0, lifetime, 100 * MILLISECOND));
        assert_in_range(schedule.fetch_at, lifetime / 2, schedule.usable_until - 1);
        assert_true(schedule.usable_until < lifetime);
        assert_false(token_schedule_fetched(&schedule, 0, lifetime, lifetime));
    }
}

static int fetches_in_an_hour(bool is_down)
{
    struct token_schedule schedule = {0};
    int fetches = 0;
    for (micros now = 0; now < HOUR; now += 100 * MILLISECOND) {
        if (now >= schedule.fetch_at && fetches++ > 0 && is_down)
            token_schedule_failed(&schedule, now);
        else if (now >= schedule.fetch_at)
            token_schedule_fetched(&schedule, now, HOUR, now);
        token_schedule_rejected(&schedule, now);
    }
    return fetches;
}

static void endless_trouble_does_not_flood_the_token_server(UNUSED void **state)
{
    assert_in_range(fetches_in_an_hour(false), 12, 25);
    assert_in_range(fetches_in_an_hour(true), 120, 130);
}

static void reads_token_replies(UNUSED void **state)
{
    static const struct {
        const char *reply, *error;
        int status, seconds;
    } cases[] = {
        {"{\"access_token\":\"t\",\"expires_in\":\"5\"}", NULL, 200, 5},
        {"{\"access_token\":\"t\"}", NULL, 200, 3600},
        {"{\"access_token\":\"t\",\"expires_in\":1e300}", NULL, 200, 86400},
        {"{\"access_token\":\"t\\r\\nX: 1\"}", "its reply has no usable access_token", 200, 0},
        {"[]", "its reply has no usable access_token", 200, 0},
        {"{\"access_token\":\"t\",\"token_type\":\"mac\"}", "its token_type is not Bearer", 200, 0},
        {"{\"error\":\"invalid_scope\"}", "HTTP 400, invalid_scope", 400, 0},
        {"{\"error\":\"hunter2\"}", "HTTP 401", 401, 0},
        {"<html>", "HTTP 502", 502, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err = {0};
        micros lifetime;
        char *token = token_source_read(false, cases[i].status, cases[i].reply, &lifetime, &err);
        assert_string_equal(token ? token : err.message, cases[i].error ? cases[i].error : "t");
        if (token)
            assert_int_equal(lifetime, cases[i].seconds * SECOND);
        free(token);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scrubs_whole_escaped_and_cut_echoes),
        cmocka_unit_test(derived_secrets_never_change),
        cmocka_unit_test(a_token_is_renewed_while_it_is_still_good),
        cmocka_unit_test(endless_trouble_does_not_flood_the_token_server),
        cmocka_unit_test(reads_token_replies),
    };
    return cmocka_run_group_tests(tests, NULL, samples_clear);
}
