#include "support/unit.h"

#include <time.h>

#include "base/macros.h"
#include "push/transport/retry_after.h"

#define NOW (784111777 * SECOND) /* Sun, 06 Nov 1994 08:49:37 GMT */

static void values_are_read(UNUSED void **state)
{
    static const struct {
        const char *value;
        micros wait;
    } cases[] = {
        {"0", 0},
        {"1", SECOND},
        {"0120", 2 * MINUTE},
        {"3601", HOUR},
        {"20301231", HOUR},
        {"99999999999999999999999", HOUR},
        {"", 0},
        {"-5", 0},
        {"-20301231", 0},
        {"+5", 0},
        {"5s", 0},
        {"1.5", 0},
        {"soon", 0},
        {"12:30", 0},
        {"Sun, 06 Nov 1994 08:49:47 GMT", 10 * SECOND},
        {"Sunday, 06-Nov-94 08:49:47 GMT", 10 * SECOND},
        {"Sun Nov  6 08:49:47 1994", 10 * SECOND},
        {"Sun, 06 Nov 1994 08:49:27 GMT", 0},
        {"Fri, 31 Dec 9999 23:59:59 GMT", HOUR},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(retry_after_parse(cases[i].value, NULL, NOW), cases[i].wait);
        assert_int_equal(retry_after_parse(cases[i].value, "junk", NOW), cases[i].wait);
    }
}

static const char *http_date(char text[static 32], micros when)
{
    strftime(text, 32, "%a, %d %b %Y %H:%M:%S GMT", gmtime(&(time_t){when / SECOND}));
    return text;
}

static void date_is_never_early_whatever_our_clock_says(UNUSED void **state)
{
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        micros now = NOW + (micros)seeded_below(&seed, 20000 * DAY);
        micros then = (now / SECOND + 1 + (micros)seeded_below(&seed, 3000)) * SECOND;
        micros skew = (micros)seeded_below(&seed, 2 * DAY) - DAY;
        char value[32], date[32];
        micros wait = retry_after_parse(http_date(value, then), http_date(date, now), now + skew);
        assert_in_range(now + wait, then, then + SECOND);
        assert_int_equal(retry_after_parse(value, NULL, now), wait);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_read),
        cmocka_unit_test(date_is_never_early_whatever_our_clock_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
