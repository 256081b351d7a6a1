/* The window's contract with its caller. Its policy is tested by simulation. */
#include "push/rate/window.h"

#include "base/macros.h"
#include "support/unit.h"

static const struct window_message fresh = {.attempt = 1};
static const struct window_message last = {.attempt = 5, .last = true};

static struct window_ticket admitted(struct window *window, struct window_message message,
                                     micros now)
{
    assert_true(window_admits(window, message, now));
    return window_send(window, message, now);
}

/* One fresh POST after another, each as soon as it is allowed. Returns the time afterwards. */
static micros repeat(struct window *window, int count, enum window_outcome outcome,
                     micros retry_after, micros now)
{
    for (int i = 0; i < count; i++) {
        while (!window_admits(window, fresh, now))
            now = window_wake_at(window, now);
        struct window_ticket ticket = window_send(window, fresh, now);
        now += MILLISECOND;
        window_finish(window, ticket, outcome, retry_after, now);
    }
    return now;
}

static void says_what_limits_it(UNUSED void **state)
{
    struct window window;
    window_init(&window, 100);
    assert_int_equal(window_limit(&window), WINDOW_SLOW_START);
    window_set_cap(&window, 2);
    assert_int_equal(window_size(&window), 2);
    assert_int_equal(window_limit(&window), WINDOW_CAP);

    micros now = repeat(&window, 9, WINDOW_FAILURE, 0, 0);
    assert_int_equal(window_preference(&window), WINDOW_RETRIES_FIRST);
    now = repeat(&window, 1, WINDOW_FAILURE, 0, now);
    assert_int_equal(window_limit(&window), WINDOW_DOWN);
    assert_int_equal(window_preference(&window), WINDOW_NEWEST_FRESH_FIRST);
    now = repeat(&window, 1, WINDOW_FAILURE, SECOND, now);
    assert_int_equal(window_limit(&window), WINDOW_RETRY_AFTER);
    assert_int_equal(window_preference(&window), WINDOW_OLDEST_FRESH_FIRST);
    repeat(&window, 1, WINDOW_SUCCESS, 0, now);
    assert_int_equal(window_limit(&window), WINDOW_CAP);
}

static void says_overloaded_once_a_smaller_window_does_better(UNUSED void **state)
{
    struct window window;
    window_init(&window, 100);
    micros now = 0;
    for (int i = 0; i < 8; i++)
        now = repeat(&window, 1, WINDOW_FAILURE, 0, repeat(&window, 1, WINDOW_SUCCESS, 0, now));
    repeat(&window, 20, WINDOW_SUCCESS, 0, now);
    assert_int_equal(window_limit(&window), WINDOW_OVERLOADED);
}

static void withdrawn_posts_say_nothing(UNUSED void **state)
{
    struct window window;
    window_init(&window, 100);
    micros now = repeat(&window, 50, WINDOW_WITHDRAWN, 0, 0);
    assert_int_equal(now, 50 * MILLISECOND);
    assert_int_equal(window_size(&window), 4);
    assert_int_equal(window_limit(&window), WINDOW_SLOW_START);
}

static void last_attempt_waits_for_room_left_by_successes(UNUSED void **state)
{
    struct window window;
    window_init(&window, 100);
    struct window_ticket first = admitted(&window, fresh, 0);
    struct window_ticket second = admitted(&window, fresh, 0);
    admitted(&window, fresh, 0);
    assert_false(window_admits(&window, last, 0));

    window_finish(&window, first, WINDOW_SUCCESS, 0, SECOND);
    assert_false(window_admits(&window, last, SECOND));
    assert_false(window_admits(&window, fresh, SECOND));
    window_finish(&window, second, WINDOW_SUCCESS, 0, SECOND);
    admitted(&window, last, SECOND);
    admitted(&window, fresh, SECOND);
}

/* Whatever happens, the cap holds, and a refusal with nothing in flight names a time to ask again.
 */
static void any_history_keeps_the_cap_and_never_sticks(UNUSED void **state)
{
    for (uint64_t run = 0; run < 200; run++) {
        uint64_t seed = run << 32;
        struct window window;
        struct window_ticket tickets[64];
        int count = 0;
        int cap = COUNT_OF(tickets);
        micros now = 0;
        double health = seeded_fraction(&seed);
        window_init(&window, cap);
        for (int step = 0; step < 3000; step++) {
            now += (micros)seeded_below(&seed, 1ULL << seeded_below(&seed, 10 + run % 16));
            if (seeded_below(&seed, 300) == 0) {
                cap = 1 + (int)seeded_below(&seed, COUNT_OF(tickets));
                window_set_cap(&window, cap);
            }
            int attempt = 1 + (int)seeded_below(&seed, 3);
            struct window_message message = {attempt, attempt == 3};
            if (window_admits(&window, message, now)) {
                assert_true(count < cap);
                tickets[count++] = window_send(&window, message, now);
            } else if (count == 0) {
                assert_in_range(window_wake_at(&window, now), now + 1, NEVER - 1);
            }
            if (count > 0 && seeded_below(&seed, 2)) {
                uint64_t which = seeded_below(&seed, (uint64_t)count);
                uint64_t outcome = seeded_fraction(&seed) < health
                                       ? WINDOW_SUCCESS
                                       : seeded_below(&seed, WINDOW_WITHDRAWN + 1);
                micros retry_after = outcome == WINDOW_FAILURE && step % 4 == 0 ? HOUR : 0;
                window_finish(&window, tickets[which], (enum window_outcome)outcome, retry_after,
                              now);
                tickets[which] = tickets[--count];
            }
            assert_int_equal(window_in_flight(&window), count);
            assert_in_range(window_size(&window), 1, cap);
        }
    }
}

/* Fills the window and has all of it acked `latency` later, again and again. */
static micros keep_full(struct window *window, int rounds, micros latency, micros now)
{
    static struct window_ticket tickets[1000];
    for (int round = 0; round < rounds; round++) {
        int count = 0;
        while (window_admits(window, fresh, now))
            tickets[count++] = window_send(window, fresh, now);
        now += latency;
        while (count > 0)
            window_finish(window, tickets[--count], WINDOW_SUCCESS, 0, now);
    }
    return now;
}

static void quick_endpoint_gets_no_more_than_could_be_used(UNUSED void **state)
{
    struct window window;
    window_init(&window, 1000);
    micros now = keep_full(&window, 100, 2 * MILLISECOND, SECOND);
    assert_in_range(window_size(&window), 200, 300);

    keep_full(&window, 100, 200 * MILLISECOND, now);
    assert_int_equal(window_size(&window), 1000);
}

static void quick_endpoint_gets_more_over_http2(UNUSED void **state)
{
    struct window window;
    window_init(&window, 1000);
    window_set_multiplexed(&window, true);
    keep_full(&window, 100, 2 * MILLISECOND, SECOND);
    assert_int_equal(window_size(&window), 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quick_endpoint_gets_no_more_than_could_be_used),
        cmocka_unit_test(quick_endpoint_gets_more_over_http2),
        cmocka_unit_test(says_what_limits_it),
        cmocka_unit_test(says_overloaded_once_a_smaller_window_does_better),
        cmocka_unit_test(withdrawn_posts_say_nothing),
        cmocka_unit_test(last_attempt_waits_for_room_left_by_successes),
        cmocka_unit_test(any_history_keeps_the_cap_and_never_sticks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
