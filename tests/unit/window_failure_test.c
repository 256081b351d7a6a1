/* The window tells noise and bad messages from an endpoint that is down or asks for a pause. */
#include "base/macros.h"
#include "support/trial.h"
#include "support/unit.h"

#define MS MILLISECOND

/* Acks a second from `roomy` with a cap of 200. Its noise adds 0.25 ms to the mean. */
#define CLEAN (200 / 0.05075)

static const struct phase roomy = {.slots = UNLIMITED, .service = 50 * MS};

static void expect_goodput(const char *name, struct scenario scenario, double best, double target)
{
    scenario.cap = 200;
    struct trial *trial = trial_run(name, scenario);
    int end = (int)(trial->runs[0].duration / SECOND);
    AT_LEAST(trial, target, "% goodput", goodput(run, 10, end, best));
    /* More than the best would mean that retries are being starved. */
    AT_MOST(trial, 103, "% goodput", goodput(run, 10, end, best));
    trial_end(trial);
}

static void random_errors(UNUSED void **state)
{
    struct scenario scenario = {.phases = {roomy}};
    scenario.phases[0].errors = 0.02;
    expect_goodput("2% random errors", scenario, CLEAN, 95);
    scenario.phases[0].errors = 0.1;
    expect_goodput("10% random errors", scenario, CLEAN, 87);
}

static void poison(UNUSED void **state)
{
    expect_goodput("1% poison", (struct scenario){{roomy}, .poison = 0.01}, CLEAN, 92);
    double best = CLEAN * 0.9 / (0.9 + 0.1 * 5);
    expect_goodput("10% poison", (struct scenario){{roomy}, .poison = 0.1}, best, 95);
}

static void failures_on_a_limited_endpoint(UNUSED void **state)
{
    struct phase phase = {.slots = 50, .service = 50 * MS};
    expect_goodput("50 slots, 1% poison", (struct scenario){{phase}, .poison = 0.01}, 952, 85);
    expect_goodput("50 slots, 10% poison", (struct scenario){{phase}, .poison = 0.1}, 643, 75);
    phase.errors = 0.1;
    expect_goodput("50 slots, 10% errors", (struct scenario){.phases = {phase}}, 900, 80);
}

static void poison_that_hangs(UNUSED void **state)
{
    struct scenario scenario = {
        {roomy}, .poison = 0.01, .poison_hangs = true, .duration = 30 * MINUTE};
    expect_goodput("1% hang", scenario, 200 * 0.99 / (0.99 * 0.05075 + 0.01 * 5 * 10), 95);
}

static void poison_with_retry_after(UNUSED void **state)
{
    struct scenario scenario = {
        {roomy}, .poison = 0.01, .poison_retry_after = HOUR, .duration = 20 * SECOND};
    expect_goodput("1% poison, Retry-After 1 h", scenario, CLEAN, 97);
}

static struct scenario outage(struct phase down, micros length)
{
    struct scenario scenario = {{roomy, down, roomy}, .cap = 200, .duration = length + 10 * SECOND};
    scenario.phases[1].from = 3 * SECOND;
    scenario.phases[2].from = 3 * SECOND + length;
    return scenario;
}

/* Three lengths, since recovery depends on where the end falls between two probes. */
static void expect_outage_survived(const char *name, struct phase down)
{
    for (micros length = MINUTE; length < 62 * SECOND; length += 700 * MS) {
        struct scenario scenario = outage(down, length);

        micros end = scenario.phases[2].from;
        struct trial *trial = trial_run(name, scenario);
        AT_MOST(trial, 350, "POSTs", run_tally(run, 3 * SECOND, end).posts);
        AT_MOST(trial, 3.5, "s to 80% again", seconds_to_fill(run, end, CLEAN));
        NONE_IN_ANY_SEED(trial, "dead letters", run->dead_good);
        trial_end(trial);
    }
}

static void outage_refused(UNUSED void **state)
{
    expect_outage_survived("outage, no connection", (struct phase){.health = UNREACHABLE});
}

static void outage_503(UNUSED void **state)
{
    expect_outage_survived("outage, 503", (struct phase){.slots = 0});
}

static void outage_hanging(UNUSED void **state)
{
    expect_outage_survived("outage, hanging", (struct phase){.health = HANGING});
}

static void hang_shorter_than_the_timeout(UNUSED void **state)
{
    struct phase up = {.slots = 50, .service = 50 * MS};
    struct scenario scenario = {
        {up, {10 * SECOND, .health = HANGING}, up}, PRODUCT_DEFAULTS, .duration = 90 * SECOND};
    scenario.phases[2].from = 30 * SECOND;
    struct trial *trial = trial_run("20 s hang, defaults", scenario);
    AT_MOST(trial, 3.5, "s to 80% again", seconds_to_fill(run, 30 * SECOND, 1000));
    AT_LEAST(trial, 90, "% goodput after", goodput(run, 35, 90, 1000));
    NONE_IN_ANY_SEED(trial, "dead letters", run->dead_good);
    trial_end(trial);
}

static void outage_with_few_messages(UNUSED void **state)
{
    struct scenario scenario = outage((struct phase){.health = UNREACHABLE}, MINUTE);
    scenario.published[0] = (struct publishing){5 * SECOND, SECOND, .count = 3};
    scenario.duration = 2 * MINUTE;
    struct trial *trial = trial_run("outage, 3 messages", scenario);
    NONE_IN_ANY_SEED(trial, "undelivered", 3 - run_tally(run, 0, NEVER).acks);
    trial_end(trial);
}

static void everything_gets_retry_after(UNUSED void **state)
{
    struct scenario scenario = outage((struct phase){.retry_after = 30 * SECOND}, 30 * SECOND);
    scenario.duration = 45 * SECOND;
    struct trial *trial = trial_run("all get Retry-After 30", scenario);
    AT_MOST(trial, 2, "POSTs after 1 s", posts(run, 4, 33));
    AT_MOST(trial, 4, "s to 80% again", seconds_to_fill(run, 33 * SECOND, CLEAN));
    trial_end(trial);
}

static void lone_poison(UNUSED void **state)
{
    struct scenario scenario = {{roomy}, {{.count = 1, .poison = true}, {SECOND, .count = 1}}};
    struct trial *trial = trial_run("lone poison", scenario);
    AT_MOST(trial, 50, "ms that the good waits", 1000 * seconds(run->longest_wait - roomy.service));
    NONE_IN_ANY_SEED(trial, "left", 2 - run->dead_poison - run_tally(run, 0, NEVER).acks);
    trial_end(trial);
}

static void window_full_of_hanging_poison(UNUSED void **state)
{
    struct scenario scenario = {{roomy},
                                {{.count = 4, .poison = true}, {SECOND, .count = 100}},
                                .poison_hangs = true,
                                PRODUCT_DEFAULTS};
    struct trial *trial = trial_run("4 hang, then 100 good", scenario);
    AT_MOST(trial, 3, "s that the good wait", seconds(run->longest_wait));
    NONE_IN_ANY_SEED(trial, "undelivered", 100 - run_tally(run, 0, NEVER).acks);
    trial_end(trial);
}

static void expect_good_one_found(const char *name, micros published_at, micros retry_after)
{
    struct scenario scenario = {{roomy},
                                {{.count = 100, .poison = true}, {published_at, .count = 1}},
                                .poison_retry_after = retry_after};
    struct trial *trial = trial_run(name, scenario);
    AT_MOST(trial, 10, "s that the good waits", seconds(run->longest_wait));
    NONE_IN_ANY_SEED(trial, "undelivered", 1 - run_tally(run, 0, NEVER).acks);
    trial_end(trial);
}

static void run_of_poison(UNUSED void **state)
{
    expect_good_one_found("100 poison, a good one", MS, 0);
    expect_good_one_found("100 poison, one 20 s later", 20 * SECOND, 0);
    expect_good_one_found("100 poison, Retry-After 1 h", MS, HOUR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_errors),
        cmocka_unit_test(poison),
        cmocka_unit_test(failures_on_a_limited_endpoint),
        cmocka_unit_test(poison_that_hangs),
        cmocka_unit_test(poison_with_retry_after),
        cmocka_unit_test(outage_refused),
        cmocka_unit_test(outage_503),
        cmocka_unit_test(outage_hanging),
        cmocka_unit_test(hang_shorter_than_the_timeout),
        cmocka_unit_test(outage_with_few_messages),
        cmocka_unit_test(everything_gets_retry_after),
        cmocka_unit_test(lone_poison),
        cmocka_unit_test(window_full_of_hanging_poison),
        cmocka_unit_test(run_of_poison),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
