#include <string.h>

#include "base/text.h"
#include "model/times.h"
#include "support/samples.h"
#include "support/unit.h"

static void reads_durations(UNUSED void **state)
{
    static const struct {
        const char *text;
        micros span;
    } cases[] = {{"250ms", 250 * MILLISECOND}, {"0.25s", 250 * MILLISECOND}, {"1h30m", 90 * MINUTE},
                 {"1.5d", 36 * HOUR},          {"-2s", -2 * SECOND},         {"0.000000001s", 1}};
    static const char *const bad[] = {
        "", "5", "s", "1.s", "1,5s", "1e3s", "1s1s", "10M", "1s1m", "--1s", "999999999999999d"};
    Duration read = DURATION__INIT;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(duration_read(cases[i].text, strlen(cases[i].text), &read));
        assert_int_equal(duration_micros(&read), cases[i].span);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(duration_read(bad[i], strlen(bad[i]), &read));
}

static void saturates(UNUSED void **state)
{
    assert_int_equal(duration_micros(NULL), 0);
    assert_int_equal(duration_micros(&(Duration){.seconds = INT64_MAX, .nanos = 1}), INT64_MAX);
    assert_int_equal(timestamp_micros(&(Timestamp){.seconds = INT64_MIN}), INT64_MIN);
}

static void reads_timestamps(UNUSED void **state)
{
    static const struct {
        const char *text;
        micros time;
    } cases[] = {{"1970-01-01T00:00:00.000000001Z", 1},
                 {"1970-01-01t01:30:00+01:30", 0},
                 {"1970-01-01 00:00:00-02:00", 2 * HOUR},
                 {"2024-02-29T00:00:00z", 1709164800 * SECOND}};
    static const char *const bad[] = {"",
                                      "2026-03-04",
                                      "2026-03-04T05:06:07",
                                      "2026-02-29T00:00:00Z",
                                      "2026-03-04T24:00:00Z",
                                      "2026-03-04T05:06:07.Z",
                                      "2026-03-04T05:06:07Zx",
                                      "2026-3-4T05:06:07Z"};
    micros read;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(timestamp_parse(cases[i].text, strlen(cases[i].text), &read));
        assert_int_equal(read, cases[i].time);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(timestamp_parse(bad[i], strlen(bad[i]), &read));
}

static void what_is_written_reads_back(UNUSED void **state)
{
    uint64_t seed = 4;
    struct buffer text = {0};
    for (int round = 0; round < 5000; round++) {
        micros value = (micros)seeded_below(&seed, 300000 * DAY) - 100000 * DAY, time;
        value -= value % (round % 2 ? MILLISECOND : 1);
        text.size = 0;
        text_add_time(&text, value);
        assert_true(timestamp_parse(text.data, text.size, &time));
        assert_int_equal(time, value);
        assert_int_equal(timestamp_micros(timestamp_new(value, &samples)), value);

        Duration span = DURATION__INIT;
        text.size = 0;
        duration_write(duration_new(value, &samples), &text);
        assert_true(duration_read(text.data, text.size, &span));
        assert_int_equal(duration_micros(&span), value);
    }
    buffer_clear(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_durations),
        cmocka_unit_test(saturates),
        cmocka_unit_test(reads_timestamps),
        cmocka_unit_test(what_is_written_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, samples_clear);
}
