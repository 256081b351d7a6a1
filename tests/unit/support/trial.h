/* trial.h - one scenario run with several seeds, and targets checked against its figures.
 *
 * TRIAL_SEEDS in the environment asks for more seeds than 5. */
#pragma once

#include "support/simulation.h"

#define TRIAL_MOST_SEEDS 200

struct trial {
    const char *name;
    struct run runs[TRIAL_MOST_SEEDS];
    int seeds;
    int misses;
};

/* Prints the median and the worst seed of `figure`, an expression in `run`, and notes a miss. */
#define TRIAL_EXPECT(trial, label, figure, ...)                           \
    do {                                                                  \
        double figures[TRIAL_MOST_SEEDS];                                 \
        for (int seed = 0; seed < (trial)->seeds; seed++) {               \
            const struct run *run = &(trial)->runs[seed];                 \
            figures[seed] = (double)(figure);                             \
        }                                                                 \
        trial_judge(trial, label, figures, (struct target){__VA_ARGS__}); \
    } while (0)

#define AT_LEAST(trial, target, label, figure) \
    TRIAL_EXPECT(trial, label, figure, target, true, false)
#define AT_MOST(trial, target, label, figure) \
    TRIAL_EXPECT(trial, label, figure, target, false, false)
#define NONE_IN_ANY_SEED(trial, label, figure) TRIAL_EXPECT(trial, label, figure, 0, false, true)

struct target {
    double bound;
    bool at_least;
    bool every_seed;
};

/* Borrows `name`. */
struct trial *trial_run(const char *name, struct scenario scenario);
void trial_judge(struct trial *trial, const char *label, double *figures, struct target target);

/* Frees the trial, and fails the test if it missed a target. */
void trial_end(struct trial *trial);

/* Acks between two times in seconds, as a percentage of `capacity` a second. */
double goodput(const struct run *run, int from, int to, double capacity);

/* Failures as a percentage of the POSTs. */
double refused(const struct run *run, int from, int to);

double posts(const struct run *run, int from, int to);
double mean_window(const struct run *run, int from, int to);

/* Seconds from `from` to the end of the first 200 ms at 80% of `capacity`. */
double seconds_to_fill(const struct run *run, micros from, double capacity);

/* Seconds from `from` to the end of the first whole second at 80% of `capacity`, with under 10%
 * refused and a mean latency under 3 times `service`. */
double seconds_to_settle(const struct run *run, micros from, double capacity, micros service);

double seconds(micros time);
