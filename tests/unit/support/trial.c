#include "support/trial.h"

#include <math.h>

#include "base/memory.h"
#include "support/unit.h"

struct trial *trial_run(const char *name, struct scenario scenario)
{
    struct trial *trial = NEW(struct trial);
    const char *asked = getenv("TRIAL_SEEDS");
    trial->name = name;
    trial->seeds = asked ? (int)strtol(asked, NULL, 10) : 5;
    assert_in_range(trial->seeds, 1, TRIAL_MOST_SEEDS);
    for (int seed = 0; seed < trial->seeds; seed++)
        trial->runs[seed] = simulate(&scenario, (uint64_t)(seed + 1) << 32);
    return trial;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void trial_judge(struct trial *trial, const char *label, double *figures, struct target target)
{
    qsort(figures, (size_t)trial->seeds, sizeof *figures, ascending);
    double median = figures[trial->seeds / 2];
    double worst = figures[target.at_least ? 0 : trial->seeds - 1];
    double judged = target.every_seed ? worst : median;
    bool met = target.at_least ? judged >= target.bound : judged <= target.bound;
    trial->misses += !met;
    print_message("%-30s %-24s %s %-5g median %-7.4g worst %.4g%s\n", trial->name, label,
                  target.at_least ? ">=" : "<=", target.bound, median, worst, met ? "" : " MISSED");
}

void trial_end(struct trial *trial)
{
    int misses = trial->misses;
    for (int seed = 0; seed < trial->seeds; seed++)
        run_free(&trial->runs[seed]);
    free(trial);
    assert_int_equal(misses, 0);
}

double seconds(micros time)
{
    return (double)time / SECOND;
}

double goodput(const struct run *run, int from, int to, double capacity)
{
    return 100 * run_tally(run, from * SECOND, to * SECOND).acks / (to - from) / capacity;
}

double refused(const struct run *run, int from, int to)
{
    return 100 * run_tally(run, from * SECOND, to * SECOND).failures / posts(run, from, to);
}

double posts(const struct run *run, int from, int to)
{
    return run_tally(run, from * SECOND, to * SECOND).posts;
}

double mean_window(const struct run *run, int from, int to)
{
    return run_tally(run, from * SECOND, to * SECOND).window * seconds(TICK) / (to - from);
}

double seconds_to_fill(const struct run *run, micros from, double capacity)
{
    for (micros to = from + 2 * TICK; to <= run->duration; to += TICK) {
        if (run_tally(run, to - 2 * TICK, to).acks >= 0.8 * capacity * seconds(2 * TICK))
            return seconds(to - from);
    }
    return INFINITY;
}

double seconds_to_settle(const struct run *run, micros from, double capacity, micros service)
{
    for (micros to = from + SECOND; to <= run->duration; to += TICK) {
        struct tally second = run_tally(run, to - SECOND, to);
        if (second.acks >= 0.8 * capacity && second.failures < 0.1 * second.posts &&
            second.latency / second.acks < 3 * (double)service)
            return seconds(to - from);
    }
    return INFINITY;
}
