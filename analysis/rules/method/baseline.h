/*
 * What a channel looked like while it was healthy. It is kept apart from the windows, and does
 * not learn from a suspect's cells, so a lasting fault never becomes the usual.
 */
#pragma once

#include "analysis/rules/method/fit.h"
#include "analysis/rules/method/pattern.h"

struct channel;

/* One member's usual lateness. */
struct habit {
    double mean, deviation;
    int windows;
};

struct baseline {
    int size;
    int64_t windows;
    /* For each member: its usual row, then its recent ones. Each is in units of its window's scale.
     */
    float **rows;
    struct waits change;
    int *learnt;           /* for each member, the windows that taught it */
    float *weights;        /* for each member, how much the oldest recent window will teach it */
    int64_t *suspected_at; /* for each member, the last window in which it was a suspect */
    double scale;       /* the newest window's typical wait, by which windows are made comparable */
    struct noise noise; /* of the changes from it */
};

void baseline_free(struct baseline *baseline);

/*
 * Takes the newest window in. Gives the recent windows as they would be if every path had always
 * been at its usual level, so that only what has changed stands out; or NULL until enough is
 * learnt.
 */
const struct waits *baseline_change(struct baseline *baseline, const struct channel *channel);
/* Settles what the oldest recent window teaches, once the newest is diagnosed as `patterns`. */
void baseline_learn(struct baseline *baseline, const struct patterns *patterns);

void habit_learn(struct habit *habit, double value);
/* Above 1 where `value` exceeds the habit by both `least` and its noise. */
double habit_excess(const struct habit *habit, double value, double least);
