#include "http/pace.h"

#include "support/unit.h"

/* How long a transfer lasts, up to an hour, if it moves `burst` bytes and then `rate` a second. */
static micros survival(size_t burst, size_t rate)
{
    micros due = pace_extend(pace_extend(NEVER, 0, 0), burst, 0);
    micros now = 0;
    for (; now < HOUR && now < due; now += SECOND)
        due = pace_extend(due, rate, now);
    return now;
}

static void a_steady_transfer_is_never_cut(UNUSED void **state)
{
    assert_int_equal(survival(0, PACE_MIN_BYTES_PER_SECOND), HOUR);
}

static void a_trickle_or_a_stall_is_cut_whatever_came_before(UNUSED void **state)
{
    assert_int_equal(survival(16 * MIB, 0), PACE_PATIENCE);
    assert_in_range(survival(16 * MIB, 1), PACE_PATIENCE, PACE_PATIENCE + SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_transfer_is_never_cut),
        cmocka_unit_test(a_trickle_or_a_stall_is_cut_whatever_came_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
