#include "api/ack_id.h"

#include <string.h>

#include "queue/batching.h"
#include "support/unit.h"

static void a_claim_survives_the_round_trip(UNUSED void **state)
{
    uint64_t seed = 1;
    for (int i = 0; i < 10000; i++) {
        struct arena arena = {0};
        struct claim parsed, claim = {.batch = seeded_below(&seed, (uint64_t)1 << 53),
                                      .token = 1 + seeded_below(&seed, (uint64_t)1 << 52),
                                      .mask = (uint32_t)1 << seeded_below(&seed, BATCH_MESSAGES)};
        const char *text = ack_id_format(claim, &arena);
        assert_int_equal(strlen(text), ACK_ID_LENGTH);
        assert_true(ack_id_parse(text, &parsed));
        assert_int_equal(parsed.batch, claim.batch);
        assert_int_equal(parsed.token, claim.token);
        assert_int_equal(parsed.mask, claim.mask);
        arena_clear(&arena);
    }
}

static void what_was_never_given_out_is_refused(UNUSED void **state)
{
    static const char *const bad[] = {
        "",
        "0664a1b2c3d4e51f0000000000000",   /* short */
        "0664a1b2c3d4e51f000000000000011", /* long */
        "0664a1b2c3d4e51f00000000000001 ",
        "0664A1B2C3D4E51f00000000000001",
        "0664a1b2c3d4e52000000000000001", /* the 33rd message of a batch */
        "0664a1b2c3d4e51f00000000000000", /* no token */
    };
    struct claim claim;
    assert_true(ack_id_parse("0664a1b2c3d4e51f00000000000001", &claim));
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(ack_id_parse(bad[i], &claim));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_claim_survives_the_round_trip),
        cmocka_unit_test(what_was_never_given_out_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
