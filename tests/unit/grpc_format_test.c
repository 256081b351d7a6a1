#include "api/grpc_format.h"

#include "model/resources.pb-c.h"
#include "support/unit.h"

static void add_random_messages(struct buffer *stream, uint64_t *seed, size_t *ends, size_t count)
{
    uint8_t data[400];
    for (size_t i = 0; i < count; i++) {
        PubsubMessage message = PUBSUB_MESSAGE__INIT;
        message.data.data = data;
        message.data.len = seeded_below(seed, 3) ? seeded_below(seed, sizeof data) : 0;
        for (size_t j = 0; j < message.data.len; j++)
            data[j] = (uint8_t)seeded_next(seed);
        grpc_format_message(stream, &message);
        ends[i] = stream->size;
    }
}

static void messages_survive_any_cuts(UNUSED void **state)
{
    for (uint64_t round = 1; round <= 500; round++) {
        uint64_t seed = round;
        struct buffer stream = {0};
        size_t ends[10];
        add_random_messages(&stream, &seed, ends, COUNT_OF(ends));

        struct grpc_framer framer = {0};
        size_t seen = 0;
        for (const char *data = stream.data; data < stream.data + stream.size;) {
            size_t size = 1 + seeded_below(&seed, round % 2 ? 7 : 1000);
            size = MIN(size, (size_t)(stream.data + stream.size - data));
            struct grpc_message message;
            struct error err;
            while (grpc_framer_next(&framer, &data, &size, &message, &err) ==
                   GRPC_FRAMING_MESSAGE) {
                assert_true(seen < COUNT_OF(ends));
                size_t start = (seen ? ends[seen - 1] : 0) + GRPC_PREFIX_SIZE;
                assert_int_equal(message.size, ends[seen++] - start);
                assert_memory_equal(message.data, stream.data + start, message.size);
            }
            assert_int_equal(size, 0);
        }
        assert_int_equal(seen, COUNT_OF(ends));
        assert_true(grpc_framer_is_between_messages(&framer));
        assert_null(framer.partial.data);
        buffer_clear(&stream);
    }
}

static enum grpc_framing frame_prefix(const char *prefix)
{
    struct grpc_framer framer = {0};
    struct grpc_message message;
    struct error err;
    size_t size = GRPC_PREFIX_SIZE;
    enum grpc_framing framing = grpc_framer_next(&framer, &prefix, &size, &message, &err);
    assert_true(framer.partial.capacity < MIB);
    buffer_clear(&framer.partial);
    return framing;
}

static void a_prefix_is_judged_before_its_message_comes(UNUSED void **state)
{
    assert_int_equal(frame_prefix("\0\1\0\0\0"), GRPC_FRAMING_HUNGRY);
    assert_int_equal(frame_prefix("\0\1\0\0\1"), GRPC_FRAMING_BROKEN);
    assert_int_equal(frame_prefix("\0\377\377\377\377"), GRPC_FRAMING_BROKEN);
    assert_int_equal(frame_prefix("\2\0\0\0\0"), GRPC_FRAMING_BROKEN);
}

static void reads_timeouts(UNUSED void **state)
{
    static const struct {
        const char *text;
        micros value;
    } good[] = {
        {"99999999H", 99999999 * HOUR},  {"2M", 2 * MINUTE}, {"3S", 3 * SECOND}, {"7u", 7},
        {"59999m", 59999 * MILLISECOND}, {"1001n", 2},       {"0n", 0},
    };
    micros timeout;
    struct error err;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(grpc_parse_timeout(good[i].text, &timeout, &err));
        assert_int_equal(timeout, good[i].value);
    }
    static const char *const bad[] = {"", "S", "1", "1s", "-1S", "1SS", "1.5S", "123456789S"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(grpc_parse_timeout(bad[i], &timeout, &err));
}

static void a_status_is_safe_in_a_header(UNUSED void **state)
{
    struct buffer out = {0};
    grpc_format_status_text(&out, &(struct error){STATUS_INTERNAL, " 5% caf\xc3\xa9\r\n \xc3"});
    assert_string_equal(buffer_text(&out), "%205%25 caf%C3%A9%0D%0A%20");
    out.size = 0;
    grpc_format_status_details(&out, &(struct error){STATUS_NOT_FOUND, "no\xc3"});
    assert_string_equal(buffer_text(&out), "CAUSAm5v");
    buffer_clear(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_survive_any_cuts),
        cmocka_unit_test(a_prefix_is_judged_before_its_message_comes),
        cmocka_unit_test(reads_timeouts),
        cmocka_unit_test(a_status_is_safe_in_a_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
