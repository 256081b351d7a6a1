#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/requests.pb-c.h"
#include "model/wire.h"
#include "support/samples.h"
#include "support/unit.h"

#define UNPACK(type, bytes, err) wire_unpack(type, bytes, sizeof(bytes) - 1, &samples, err)

static void refuses_strings_that_are_not_text(UNUSED void **state)
{
    struct error err;
    assert_non_null(UNPACK(&topic__descriptor, "\n\3a\303\251", &err));
    assert_null(UNPACK(&topic__descriptor, "\n\3a\0b", &err));
    assert_mentions(&err, "name must be UTF-8 text without NUL");
    assert_null(UNPACK(&update_topic_request__descriptor, "\n\3\n\1\377", &err));
    assert_mentions(&err, "topic.name must be UTF-8");
    assert_null(UNPACK(&topic__descriptor, "\n\11a", &err));
    assert_mentions(&err, "not a valid Topic");
    assert_non_null(wire_unpack(&topic__descriptor, NULL, 0, &samples, &err));
}

static void bounds_the_memory_of_empty_messages(UNUSED void **state)
{
    struct buffer bytes = {0};
    struct error err;
    struct arena arena = {0};
    while (bytes.size < 10 * MIB)
        buffer_add(&bytes, "\22\0\22\0\22\0\22\0", 8);
    assert_null(wire_unpack(&publish_request__descriptor, bytes.data, bytes.size, &arena, &err));
    assert_mentions(&err, "too many fields");
    assert_in_range(arena.allocated, 0, 35 * MIB);
    arena_clear(&arena);
    buffer_clear(&bytes);
}

static void a_copy_is_equal_and_separate(UNUSED void **state)
{
    Topic *topic = sample(&topic__descriptor, "{'name':'n','labels':{'a':'b'}}");
    Topic *copy = wire_copy(topic, &samples);
    assert_true(wire_equal(topic, copy));
    copy->labels[0]->value[0] = 'c';
    assert_false(wire_equal(topic, copy));

    Topic *empty = wire_new(&topic__descriptor, &samples);
    assert_true(wire_equal(empty, wire_copy(empty, &samples)));
    assert_false(wire_equal(empty, topic));
    assert_false(wire_equal(empty, NULL));
    assert_true(wire_equal(NULL, NULL));
}

static void damaged_bytes_are_refused_or_hold_only_text(UNUSED void **state)
{
    struct buffer packed = {0};
    wire_pack(sample(&subscription__descriptor,
                     "{'name':'name','labels':{'a':'b'},'pushConfig':{'pushEndpoint':'e'},"
                     "'retryPolicy':{'minimumBackoff':'300s'},'delivery':{'maxPerSecond':2}}"),
              &packed);
    uint64_t seed = 3;
    int accepted = 0;
    for (int round = 0; round < 20000; round++) {
        uint8_t *bytes = memcpy(memory_resize(NULL, packed.size), packed.data, packed.size);
        for (int i = 0; i <= round % 3; i++)
            bytes[seeded_below(&seed, packed.size)] = (uint8_t)seeded_next(&seed);
        struct error err;
        Subscription *read =
            wire_unpack(&subscription__descriptor, bytes, packed.size, &samples, &err);
        if (read) {
            assert_int_equal(utf8_valid_prefix(read->name, strlen(read->name)), strlen(read->name));
            assert_true(wire_equal(read, wire_copy(read, &samples)));
            accepted++;
        }
        free(bytes);
    }
    assert_in_range(accepted, 100, 15000);
    buffer_clear(&packed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_strings_that_are_not_text),
        cmocka_unit_test(bounds_the_memory_of_empty_messages),
        cmocka_unit_test(a_copy_is_equal_and_separate),
        cmocka_unit_test(damaged_bytes_are_refused_or_hold_only_text),
    };
    return cmocka_run_group_tests(tests, NULL, samples_clear);
}
