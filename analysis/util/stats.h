/* Order statistics. Each reorders `values`, which hold no NaN, and gives NaN for none. */
#pragma once

#include <stddef.h>

double stats_select(double *values, size_t count, size_t index); /* the index-th smallest */
double stats_lower_median(double *values, size_t count);
double stats_upper_median(double *values, size_t count);

/* Many short lists side by side, whose medians cost a fifth of what they would one by one. */
enum { STATS_LANES = 16, STATS_LANE_LENGTH = 64 };
struct lanes {
    double values[STATS_LANE_LENGTH * STATS_LANES]; /* the first of each lane, then the second */
    int counts[STATS_LANES];
};
void stats_lower_medians(struct lanes *lanes, double medians[STATS_LANES]);

/* A standard deviation that outliers do not move. Overwrites `values`. */
double stats_spread(double *values, size_t count);
/* Copies the values that are not NaN to `out`, and returns how many. */
size_t stats_known(double *out, const double *values, size_t count);
/* A step that visits all of `count` places, and spreads any few in a row evenly over them. */
int stats_golden_step(int count);
