/* Two runs side by side: how much slower the second is, and what accounts for that. */
#pragma once

#include "analysis/findings/diagnosis.h"

enum { BEFORE, AFTER, SIDES };

/* Times are nanoseconds of a step. */
struct comparison {
    struct run {
        const struct life *life;
        double step, error, steps; /* the mean, its standard error, and of how many */
        int batches;
        const char *unit; /* "step", or what a log's times are for */
    } runs[SIDES];
    double change, margin; /* shares of the step before; the latter at 99% */
    int verdict;           /* 1 for slower, -1 for faster */
    bool has_code;
    double phases[CODE_PHASES][SIDES]; /* NaN where they are not known */
    struct code_change {
        const struct where *site;
        double times[SIDES];
    } * sites; /* the largest changes first */
    int site_count;
    struct findings only_in[SIDES];
    struct difference {
        char *name, *values[SIDES]; /* a value is NULL where it was not set */
    } * differences;
    int difference_count;
    struct strings unseen;
};

/* False where the model has too few step times. */
bool run_measure(struct run *run, const struct model *model);
/* Once both runs are measured. It points into the models. `least` is the change that matters. */
void comparison_make(struct comparison *comparison, const struct model models[SIDES], double least);
void comparison_free(struct comparison *comparison);
