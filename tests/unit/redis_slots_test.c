#include "support/unit.h"

#include <string.h>

#include "base/buffer.h"
#include "redis/command.h"
#include "redis/slots.h"

static int slot_of(const char *key)
{
    return redis_slot_of(key, strlen(key));
}

static void keys_hash_by_their_tag(UNUSED void **state)
{
    assert_int_equal(slot_of("123456789"), 0x31C3); /* CRC-16/XMODEM's check value */
    assert_int_equal(slot_of("a{123456789}b{c}"), 0x31C3);
    assert_int_not_equal(slot_of("{}{123456789}"), 0x31C3);
    assert_int_not_equal(slot_of("{123456789"), 0x31C3);
    assert_int_equal(slot_of(""), 0);
}

static void redirects_are_read_or_refused(UNUSED void **state)
{
    struct redis_claim claim;
    assert_true(redis_slots_read_moved("MOVED 16383 fd00::1:6380", &claim));
    assert_int_equal(claim.first, 16383);
    assert_string_equal(claim.host, "fd00::1");
    assert_int_equal(claim.port, 6380);
    assert_true(redis_slots_read_moved("MOVED 0 :6380", &claim));
    assert_string_equal(claim.host, "");

    static const char *const bad[] = {"ASK 1 a:1",    "MOVED ",      "MOVED 1 a",
                                      "MOVED -1 a:1", "MOVED 1:1",   "MOVED 16384 a:1",
                                      "MOVED 1 a:0",  "MOVED 1 ?:1", "MOVED 1 a:65536"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        if (redis_slots_read_moved(bad[i], &claim))
            fail_msg("%s", bad[i]);
}

static void the_absent_key_comes_after_the_others(UNUSED void **state)
{
    static const struct redis_script script = {.sha1 = "sha"};
    struct redis_command *command = redis_script_command(&script, 2);
    redis_add_text(command, "{a}b");
    redis_add_text(command, "{a}c");
    redis_add_text(command, "$1\r\n");
    redis_command_add_absent_key(command);
    redis_command_seal(command);
    assert_string_equal(
        buffer_text(&command->bytes) + command->start,
        "*7\r\n$7\r\nEVALSHA\r\n$3\r\nsha\r\n$1\r\n3\r\n$4\r\n{a}b\r\n$4\r\n{a}c\r\n"
        "$11\r\n{a}b:absent\r\n$4\r\n$1\r\n\r\n");
    redis_command_finish(command, NULL, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_hash_by_their_tag),
        cmocka_unit_test(redirects_are_read_or_refused),
        cmocka_unit_test(the_absent_key_comes_after_the_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
