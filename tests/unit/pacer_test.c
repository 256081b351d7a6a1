#include "push/rate/pacer.h"

#include <math.h>

#include "base/memory.h"
#include "support/unit.h"

static const double rates[] = {0.2, 0.5, 1, 1.5, 2, 7, 20, 21, 33.3, 100, 999, 1000, 5000, 20000};

/* The times of `count` POSTs from a caller whose timers are up to `late` late. */
static micros *send_times(double rate, size_t count, micros late, bool pauses)
{
    uint64_t seed = 1;
    struct pacer pacer = {0};
    pacer_set_rate(&pacer, rate);
    micros *times = memory_zeroed(count, sizeof *times);
    micros now = DAY;
    for (size_t i = 0; i < count; i++) {
        if (pauses && seeded_below(&seed, count) < 10)
            now += (micros)seeded_below(&seed, 3 * SECOND);
        if (pacer_ready_at(&pacer) > now)
            now = pacer_ready_at(&pacer) +
                  (pauses ? (micros)seeded_below(&seed, (uint64_t)late + 1) : late);
        pacer_send(&pacer, now);
        times[i] = now;
    }
    return times;
}

static void never_exceeds_the_rate(UNUSED void **state)
{
    for (size_t r = 0; r < COUNT_OF(rates); r++) {
        for (micros late = 0; late <= 20 * MILLISECOND; late = 4 * late + MILLISECOND / 2) {
            size_t most = (size_t)ceil(rates[r]);
            size_t count = 100 + 10 * most;
            micros *times = send_times(rates[r], count, late, true);
            for (size_t i = most; i < count; i++)
                assert_true(times[i] - times[i - most] >= SECOND);
            for (size_t i = 1; i < count && rates[r] <= 20; i++)
                assert_true((double)(times[i] - times[i - 1]) >= SECOND / rates[r]);
            free(times);
        }
    }
}

static void reaches_the_rate_with_late_timers(UNUSED void **state)
{
    for (size_t r = 0; r < COUNT_OF(rates); r++) {
        size_t count = 100 + (size_t)(5 * rates[r]);
        micros *times = send_times(rates[r], count, MILLISECOND, false);
        double reached = (double)(count - 1) * SECOND / (double)(times[count - 1] - times[0]);
        free(times);
        assert_true(reached >= 0.97 * rates[r]);
    }
}

static void a_new_rate_applies_at_once(UNUSED void **state)
{
    struct pacer pacer = {0};
    pacer_send(&pacer, DAY);
    assert_true(pacer_ready_at(&pacer) <= DAY);
    pacer_set_rate(&pacer, 0.1);
    assert_int_equal(pacer_ready_at(&pacer), DAY + 10 * SECOND);
    pacer_set_rate(&pacer, 1e-300);
    assert_true(pacer_ready_at(&pacer) > 1000 * DAY);
    pacer_set_rate(&pacer, 2);
    assert_int_equal(pacer_ready_at(&pacer), DAY + SECOND / 2);
    pacer_set_rate(&pacer, 0);
    assert_true(pacer_ready_at(&pacer) <= DAY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(never_exceeds_the_rate),
        cmocka_unit_test(reaches_the_rate_with_late_timers),
        cmocka_unit_test(a_new_rate_applies_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
