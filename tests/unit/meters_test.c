#include "telemetry/meters.h"

#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "support/unit.h"

enum {
    RESOURCES = 500,
    ROUNDS = 100
};

static void assert_shows(struct exposition *exposition, const char *lines, bool is_shown)
{
    struct buffer text = {0};
    exposition_finish(exposition, &text);
    assert_int_equal(strstr(buffer_text(&text), lines) != NULL, is_shown);
    buffer_clear(&text);
}

static void assert_meters_show(struct meters *meters, uint64_t id, const char *lines, bool is_shown)
{
    struct exposition exposition = {0};
    meters_expose(meters, id, &exposition);
    assert_shows(&exposition, lines, is_shown);
}

static void a_label_stays_text(UNUSED void **state)
{
    struct exposition exposition = {0};
    exposition_add(&exposition, METRIC_REDIS_UP, LABELS("a\"} 1\n\\\xff\u00e9"), 1);
    assert_shows(&exposition, "\npenstock_redis_up{server=\"a\\\"} 1\\n\\\\?\u00e9\"} 1\n", true);
}

static void a_histogram_sums_workers_and_includes_its_bounds(UNUSED void **state)
{
    struct meters *meters = meters_new(2);
    meter_observe(meters_find(meters, 0, 7), METRIC_PUSH_LATENCY, MILLISECOND);
    meter_observe(meters_find(meters, 1, 7), METRIC_PUSH_LATENCY, MILLISECOND + 1);
    meter_observe(meters_find(meters, 1, 7), METRIC_PUSH_LATENCY, HOUR);

    static const char *const expected[] = {
        "_bucket{le=\"0.001\"} 1\n", "_bucket{le=\"0.005\"} 2\n", "_bucket{le=\"60\"} 2\n",
        "_bucket{le=\"+Inf\"} 3\n",  "_sum 3600.002001\n",        "_count 3\n",
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_meters_show(meters, 7, expected[i], true);
    meters_free(meters);
}

static bool is_even(UNUSED void *arg, uint64_t id)
{
    return id % 2 == 0;
}

static void *count_and_prune(void *meters)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (uint64_t id = 1; id <= RESOURCES; id++)
            meter_count(meters_find(meters, 0, id), METRIC_SENT, NO_LABELS, 1);
        meters_prune(meters, 0, is_even, NULL);
    }
    return NULL;
}

static void pruning_frees_only_what_is_gone_even_during_a_scrape(UNUSED void **state)
{
    struct meters *meters = meters_new(1);
    pthread_t worker;
    assert_int_equal(pthread_create(&worker, NULL, count_and_prune, meters), 0);
    for (uint64_t id = 1; id <= RESOURCES; id++)
        assert_meters_show(meters, id, "_total 101\n", false);
    pthread_join(worker, NULL);

    assert_meters_show(meters, 1, "\npenstock_", false);
    assert_meters_show(meters, 2, "\npenstock_subscription_sent_messages_total 100\n", true);
    meters_free(meters);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_label_stays_text),
        cmocka_unit_test(a_histogram_sums_workers_and_includes_its_bounds),
        cmocka_unit_test(pruning_frees_only_what_is_gone_even_during_a_scrape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
