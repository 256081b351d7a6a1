#include "api/payload.h"

#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "support/unit.h"

static void add_compressed(struct buffer *out, const void *data, size_t size)
{
    uLongf room = compressBound(size);
    assert_int_equal(compress2((Bytef *)buffer_reserve(out, room), &room, data, size, 1), Z_OK);
    out->size += room;
}

static void whole_input_inflates_and_cut_input_does_not(UNUSED void **state)
{
    static char plain[100 * KIB];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof plain; i++)
        plain[i] = (char)seeded_below(&seed, 16);

    for (int round = 0; round < 30; round++) {
        size_t size = seeded_below(&seed, sizeof plain);
        size_t first = seeded_below(&seed, size + 1);
        struct buffer packed = {0};
        add_compressed(&packed, plain, first);
        size_t first_end = packed.size;
        add_compressed(&packed, plain + first, size - first);

        struct buffer out = {0};
        struct error err;
        assert_true(payload_inflate(packed.data, packed.size, &out, &err));
        assert_int_equal(out.size, size);
        assert_memory_equal(out.data, plain, size);
        buffer_clear(&out);
        assert_false(payload_inflate(packed.data, seeded_below(&seed, first_end), &out, &err));
        buffer_clear(&out);
        buffer_clear(&packed);
    }
}

static void inflating_stops_at_the_limit(UNUSED void **state)
{
    char *zeros = memory_zeroed(1, PAYLOAD_MAX_SIZE);
    struct buffer packed = {0};
    struct buffer out = {0};
    struct error err;
    add_compressed(&packed, zeros, PAYLOAD_MAX_SIZE);
    assert_true(payload_inflate(packed.data, packed.size, &out, &err));
    buffer_clear(&out);

    add_compressed(&packed, zeros, MIB);
    assert_false(payload_inflate(packed.data, packed.size, &out, &err));
    assert_non_null(strstr(err.message, "exceeds the limit"));
    assert_int_equal(out.size, PAYLOAD_MAX_SIZE + 1);
    buffer_clear(&out);
    buffer_clear(&packed);
    free(zeros);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_input_inflates_and_cut_input_does_not),
        cmocka_unit_test(inflating_stops_at_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
