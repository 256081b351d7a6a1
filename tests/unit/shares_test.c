#include "api/shares.h"

#include "support/unit.h"

/* Each party in turn takes all that it can, a MiB at a time. */
static void each_party_gets_a_part_until_the_reserve_is_gone(UNUSED void **state)
{
    static const char *const parties[] = {"a", "b", "c", "d", "e"};
    static const size_t expected[] = {64, 32, 21, 11, 0};
    struct shares shares = {0};
    struct share *joined[COUNT_OF(parties)];
    struct error err;
    for (size_t i = 0; i < COUNT_OF(parties); i++) {
        joined[i] = shares_join(&shares, parties[i]);
        size_t held = 0;
        for (; shares_admit(&shares, parties[i], MIB, &err); held += MIB)
            shares_charge(&shares, joined[i], held, held + MIB);
        assert_int_equal(held / MIB, expected[i]);
    }

    for (size_t i = 0; i < COUNT_OF(parties); i++) {
        shares_charge(&shares, joined[i], expected[i] * MIB, 0);
        shares_leave(&shares, joined[i]);
    }
    assert_true(shares_admit(&shares, "e", SHARES_POOL, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_party_gets_a_part_until_the_reserve_is_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
