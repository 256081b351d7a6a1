/* The window finds what a modelled endpoint can take, and follows it as it changes. */
#include <math.h>
#include <stdio.h>

#include "base/macros.h"
#include "support/trial.h"
#include "support/unit.h"

#define MS MILLISECOND

static void cold_start(UNUSED void **state)
{
    struct scenario scenario = {.phases = {{.slots = 200, .service = 200 * MS}}};
    struct trial *trial = trial_run("200 slots, 200 ms", scenario);
    AT_MOST(trial, 3.5, "s to 80%", seconds_to_fill(run, 0, 1000));
    AT_LEAST(trial, 95, "% goodput", goodput(run, 10, 60, 1000));
    AT_MOST(trial, 1, "% refused", refused(run, 0, 60));
    trial_end(trial);
}

static void expect_limit_found(const char *name, struct scenario scenario, double most_refused)
{
    double capacity = scenario.phases[0].slots / seconds(scenario.phases[0].service);
    struct trial *trial = trial_run(name, scenario);
    AT_LEAST(trial, 95, "% goodput", goodput(run, 10, 60, capacity));
    AT_MOST(trial, most_refused, "% refused", refused(run, 0, 60));
    NONE_IN_ANY_SEED(trial, "dead letters", run->dead_good);
    trial_end(trial);
}

static void limit(UNUSED void **state)
{
    struct phase phase = {.slots = 50, .service = 50 * MS};
    expect_limit_found("50 slots", (struct scenario){.phases = {phase}}, 2);
    expect_limit_found("50 slots, defaults", (struct scenario){{phase}, PRODUCT_DEFAULTS}, 2);
    expect_limit_found("50 slots, only retries", (struct scenario){{phase}, .first_attempt = 2}, 2);
    phase.retry_after = SECOND;
    expect_limit_found("50 slots, Retry-After 1", (struct scenario){.phases = {phase}}, 2);
}

static void few_slots(UNUSED void **state)
{
    for (int slots = 4; slots >= 1; slots--) {
        char name[32];
        (void)snprintf(name, sizeof name, "%d slots", slots);
        struct scenario scenario = {.phases = {{.slots = slots, .service = 50 * MS}}};
        expect_limit_found(name, scenario, 5);
    }
}

static void expect_queue_short(const char *name, struct scenario scenario, double most_p99)
{
    micros service = scenario.phases[0].service;
    struct trial *trial = trial_run(name, scenario);
    AT_LEAST(trial, 97, "% goodput",
             goodput(run, 10, 60, scenario.phases[0].slots / seconds(service)));
    AT_MOST(trial, most_p99, "p99 / service time", seconds(run->p99) / seconds(service));
    NONE_IN_ANY_SEED(trial, "timeouts", run->timeouts);
    trial_end(trial);
}

static void endless_queue(UNUSED void **state)
{
    struct phase phase = {.slots = 8, .service = 50 * MS, .queues = true};
    expect_queue_short("8 workers", (struct scenario){.phases = {phase}}, 3);
    expect_queue_short("8 workers, defaults", (struct scenario){{phase}, PRODUCT_DEFAULTS}, 3);
}

static void few_workers(UNUSED void **state)
{
    for (int slots = 4; slots >= 1; slots--) {
        char name[32];
        (void)snprintf(name, sizeof name, "%d workers", slots);
        struct phase phase = {.slots = slots, .service = 50 * MS, .queues = true};
        expect_queue_short(name, (struct scenario){.phases = {phase}}, 3.5);
    }
}

/* 1 to 4 workers, from fast to so slow that a short queue times out, with few attempts to spare. */
static void expect_no_dead_letter(const char *name, bool queues, micros service, int attempts)
{
    for (int slots = 1; slots <= 4; slots++) {
        char full_name[48];
        (void)snprintf(full_name, sizeof full_name, "%d %s", slots, name);
        struct scenario scenario = {{{.slots = slots, .service = service, .queues = queues}},
                                    .duration = 1000 * service,
                                    .attempts = attempts};
        int end = (int)(scenario.duration / SECOND);
        struct trial *trial = trial_run(full_name, scenario);
        NONE_IN_ANY_SEED(trial, "dead letters", run->dead_good);
        AT_LEAST(trial, 85, "% goodput", goodput(run, 0, end, slots / seconds(service)));
        trial_end(trial);
    }
}

static void overshoot_on_fast_slots(UNUSED void **state)
{
    expect_no_dead_letter("slots, 2 attempts", false, 50 * MS, 2);
}

static void overshoot_on_slow_slots(UNUSED void **state)
{
    expect_no_dead_letter("slots of 3 s", false, 3 * SECOND, 5);
}

static void overshoot_on_slow_workers(UNUSED void **state)
{
    expect_no_dead_letter("workers of 3 s", true, 3 * SECOND, 5);
}

static void overshoot_on_workers_near_the_timeout(UNUSED void **state)
{
    expect_no_dead_letter("workers of 6 s", true, 6 * SECOND, 5);
}

static void autoscaler(UNUSED void **state)
{
    struct phase phase = {.slots = 10, .grows_to = 320, .service = 100 * MS, .queues = true};
    struct trial *trial =
        trial_run("autoscaler", (struct scenario){{phase}, .duration = 25 * SECOND});
    AT_MOST(trial, 16, "s to 80%", seconds_to_fill(run, 0, 3200));
    trial_end(trial);
}

static struct scenario cut(int slots, int slots_left, bool queues)
{
    struct phase whole = {.slots = slots, .service = 50 * MS, .queues = queues};
    struct scenario scenario = {{whole, whole, whole}, .duration = 50 * SECOND};
    scenario.phases[1].from = 20 * SECOND;
    scenario.phases[1].slots = slots_left;
    scenario.phases[2].from = 40 * SECOND;
    return scenario;
}

static void limit_cut(UNUSED void **state)
{
    struct trial *trial = trial_run("50 slots cut to 12", cut(50, 12, false));
    AT_MOST(trial, 2.5, "s to settle", seconds_to_settle(run, 20 * SECOND, 240, 50 * MS));
    AT_LEAST(trial, 90, "% goodput while cut", goodput(run, 20, 40, 240));
    AT_MOST(trial, 8, "% refused while cut", refused(run, 20, 40));
    AT_MOST(trial, 1.5, "s to 80% again", seconds_to_fill(run, 40 * SECOND, 1000));
    NONE_IN_ANY_SEED(trial, "dead letters", run->dead_good);
    trial_end(trial);
}

static void limit_cut_to_few(UNUSED void **state)
{
    struct trial *trial = trial_run("50 slots cut to 3", cut(50, 3, false));
    AT_LEAST(trial, 90, "% goodput while cut", goodput(run, 20, 40, 60));
    NONE_IN_ANY_SEED(trial, "dead letters", run->dead_good);
    trial_end(trial);
}

static void queue_cut(UNUSED void **state)
{
    struct trial *trial = trial_run("8 workers cut to 2", cut(8, 2, true));
    AT_MOST(trial, 2.5, "s to settle", seconds_to_settle(run, 20 * SECOND, 40, 50 * MS));
    AT_LEAST(trial, 95, "% goodput while cut", goodput(run, 20, 40, 40));
    AT_MOST(trial, 3, "s to 80% again", seconds_to_fill(run, 40 * SECOND, 160));
    trial_end(trial);
}

static void scattered_latency(UNUSED void **state)
{
    struct phase phase = {.slots = UNLIMITED, .service = 50 * MS, .sigma = 1.2};
    double best = 200 / (0.05 * exp(1.2 * 1.2 / 2) + 0.0005);
    struct trial *trial = trial_run("lognormal latency", (struct scenario){{phase}, .cap = 200});
    AT_LEAST(trial, 97, "% of the best", goodput(run, 10, 60, best));
    trial_end(trial);
}

static void slow_and_scattered(UNUSED void **state)
{
    /* One POST in 12 outlasts the timeout, at any window. A POST takes 5.45 s on average. */
    struct phase phase = {.slots = UNLIMITED, .service = 5 * SECOND, .sigma = 0.5};
    struct scenario scenario = {{phase}, .cap = 200, .duration = 20 * MINUTE};
    struct trial *trial = trial_run("5 s, 8% time out", scenario);
    AT_LEAST(trial, 85, "% of the best", goodput(run, 600, 1200, 200 * 0.917 / 5.45));
    trial_end(trial);
}

static void latency_step(UNUSED void **state)
{
    struct scenario scenario = {{{.slots = UNLIMITED, .service = 20 * MS},
                                 {.from = 10 * SECOND, .slots = UNLIMITED, .service = 200 * MS}},
                                .cap = 200};
    struct trial *trial = trial_run("20 ms, then 200 ms", scenario);
    AT_LEAST(trial, 97, "% of the best", goodput(run, 10, 60, 200 / 0.2015));
    trial_end(trial);
}

static void burst_after_trickle(UNUSED void **state)
{
    struct scenario scenario = {{{.slots = 50, .service = 50 * MS}},
                                {{.count = 300, .every = 200 * MS}, {MINUTE, .count = 10000}},
                                .duration = 62 * SECOND};
    struct trial *trial = trial_run("burst after a trickle", scenario);
    AT_MOST(trial, 4, "% refused", refused(run, 60, 62));
    AT_LEAST(trial, 75, "% goodput", goodput(run, 60, 62, 1000));
    trial_end(trial);
}

static void burst_after_scaling_in(UNUSED void **state)
{
    struct scenario scenario = {
        {{.slots = 500, .service = 50 * MS}, {.from = MINUTE, .slots = 10, .service = 50 * MS}},
        {{.count = 20000}, {2 * MINUTE, .count = 10000}},
        .duration = 130 * SECOND};
    struct trial *trial = trial_run("burst after scaling in", scenario);
    AT_MOST(trial, 10, "% refused", refused(run, 120, 122));
    AT_LEAST(trial, 75, "% goodput", goodput(run, 120, 122, 200));
    trial_end(trial);
}

static void burst_on_cold_function(UNUSED void **state)
{
    struct phase cold = {MINUTE, 100 * MS, .cold_start = 8 * SECOND, .slots = 100};
    struct scenario scenario = {{{.slots = 100, .service = 100 * MS}, cold},
                                {{.count = 5000}, {5 * MINUTE, .count = 60000}},
                                .duration = 6 * MINUTE,
                                PRODUCT_DEFAULTS};
    struct trial *trial = trial_run("each instance starts in 8 s", scenario);
    AT_MOST(trial, 45, "s to 80%", seconds_to_fill(run, 5 * MINUTE, 1000));
    NONE_IN_ANY_SEED(trial, "dead letters", run->dead_good);
    trial_end(trial);

    scenario.phases[1] = (struct phase){.from = MINUTE, .queues = true};
    scenario.phases[2] = (struct phase){308 * SECOND, 100 * MS, .slots = 100};
    trial = trial_run("the service starts in 8 s", scenario);
    AT_MOST(trial, 11, "s to 80%", seconds_to_fill(run, 5 * MINUTE, 1000));
    NONE_IN_ANY_SEED(trial, "dead letters", run->dead_good);
    trial_end(trial);
}

static void very_fast_endpoint(UNUSED void **state)
{
    struct scenario scenario = {{{.slots = UNLIMITED, .service = 300, .sigma = 0.6}},
                                .loop_cost = 50,
                                .cap = 128,
                                .duration = 5 * SECOND};
    struct trial *trial = trial_run("0.3 ms, our loop the limit", scenario);
    AT_LEAST(trial, 125, "mean window of 128", mean_window(run, 1, 5));
    trial_end(trial);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cold_start),
        cmocka_unit_test(limit),
        cmocka_unit_test(few_slots),
        cmocka_unit_test(endless_queue),
        cmocka_unit_test(few_workers),
        cmocka_unit_test(overshoot_on_fast_slots),
        cmocka_unit_test(overshoot_on_slow_slots),
        cmocka_unit_test(overshoot_on_slow_workers),
        cmocka_unit_test(overshoot_on_workers_near_the_timeout),
        cmocka_unit_test(autoscaler),
        cmocka_unit_test(limit_cut),
        cmocka_unit_test(limit_cut_to_few),
        cmocka_unit_test(queue_cut),
        cmocka_unit_test(scattered_latency),
        cmocka_unit_test(slow_and_scattered),
        cmocka_unit_test(latency_step),
        cmocka_unit_test(burst_after_trickle),
        cmocka_unit_test(burst_after_scaling_in),
        cmocka_unit_test(burst_on_cold_function),
        cmocka_unit_test(very_fast_endpoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
