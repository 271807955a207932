#include "analysis/util/stats.h"

#include <math.h>
#include <stdbool.h>

/* Moves the values below the pivot, or up to it, to the front. It has no branch to mispredict. */
static size_t partition(double *values, size_t count, double pivot, bool with_equal)
{
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        values[i] = values[front];
        values[front] = value;
        front += with_equal ? value <= pivot : value < pivot;
    }
    return front;
}

double stats_select(double *values, size_t count, size_t index)
{
    if (index >= count)
        return NAN;
    for (size_t pick = 1; count > 1;) {
        pick = pick * 1103515245 + 12345;
        double pivot = values[(pick >> 8) % count];
        size_t below = partition(values, count, pivot, false);
        if (index < below) {
            count = below;
            continue;
        }
        if (!below && (below = partition(values, count, pivot, true)) > index)
            return pivot;
        if (!below)
            return NAN;
        values += below;
        count -= below;
        index -= below;
    }
    return values[0];
}

double stats_lower_median(double *values, size_t count)
{
    return stats_select(values, count, (count - 1) / 2);
}

double stats_upper_median(double *values, size_t count)
{
    return stats_select(values, count, count / 2);
}

double stats_spread(double *values, size_t count)
{
    double middle = stats_lower_median(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - middle);
    return 1.4826 * stats_lower_median(values, count);
}

size_t stats_known(double *out, const double *values, size_t count)
{
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            out[known++] = values[i];
    return known;
}

int stats_golden_step(int count)
{
    for (int step = (int)(0.618 * count) + 1;; step++) {
        int divisor = step;
        for (int rest = count, next; rest; divisor = rest, rest = next)
            next = divisor % rest;
        if (divisor == 1)
            return step;
    }
}
