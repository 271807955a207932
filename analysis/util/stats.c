#include "analysis/util/stats.h"

#include <math.h>
#include <stdbool.h>

#include "analysis/util/vectorised.h"
#include "probes/common/basics.h"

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

/* An insertion sort with no branch, which leaves the `kept` least of each lane in order. */
VECTORISED static void sort_lanes(double *values, int length, int kept)
{
    typedef double quad __attribute__((vector_size(32), aligned(8), may_alias));
    typedef int64_t bits __attribute__((vector_size(32)));
    enum { QUADS = STATS_LANES / 4 };
    quad(*places)[QUADS] = (quad(*)[QUADS])values;
    for (int i = 1; i < length; i++) {
        for (int k = 0; k < MIN(i, kept); k++) {
#pragma GCC unroll 4
            for (int q = 0; q < QUADS; q++) {
                quad sorted = places[k][q], carried = places[i][q];
                bits swap = ((bits)sorted ^ (bits)carried) & (carried < sorted);
                places[k][q] = (quad)((bits)sorted ^ swap);
                places[i][q] = (quad)((bits)carried ^ swap);
            }
        }
    }
}

void stats_lower_medians(struct lanes *lanes, double medians[STATS_LANES])
{
    int longest = 0;
    for (int lane = 0; lane < STATS_LANES; lane++)
        longest = MAX(longest, lanes->counts[lane]);
    for (int lane = 0; lane < STATS_LANES; lane++)
        for (int i = lanes->counts[lane]; i < longest; i++)
            lanes->values[i * STATS_LANES + lane] = INFINITY;
    sort_lanes(lanes->values, longest, (longest + 1) / 2);
    for (int lane = 0; lane < STATS_LANES; lane++)
        medians[lane] = lanes->counts[lane]
                            ? lanes->values[(lanes->counts[lane] - 1) / 2 * STATS_LANES + lane]
                            : NAN;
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
