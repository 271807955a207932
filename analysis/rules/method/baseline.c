#include "analysis/rules/method/baseline.h"

#include <string.h>

#include "analysis/model/channel.h"
#include "probes/common/memory.h"

enum { RECENT_WINDOWS = 3, ENOUGH_WINDOWS = 3, ENOUGH_FOR_A_HABIT = 8, REMEMBERED_WINDOWS = 600 };

void baseline_free(struct baseline *baseline)
{
    for (int i = 0; baseline->rows && i < baseline->size; i++)
        free(baseline->rows[i]);
    free(baseline->rows);
    free(baseline->learnt);
    free(baseline->weights);
    free(baseline->suspected_at);
    matrix_free(&baseline->change);
    *baseline = (struct baseline){0};
}

/*
 * These loops run over every cell. They use floats and no branches, so that they vectorise, and
 * are not inlined, where the compiler would forget that their rows are apart.
 */
#define VECTORISED __attribute__((noinline))

VECTORISED static void normalise(float *restrict out, const double *restrict row, int size,
                                 double scale)
{
    double inverse = 1 / scale;
    for (int j = 0; j < size; j++) {
        float value = (float)(row[j] * inverse);
        out[j] = value < 1e30F ? value : 0; /* not read counts as no traffic */
    }
}

/* The mean of the recent windows, held down by the lower ones so that a blip is no change. */
VECTORISED static void compare(double *restrict out, const float *restrict row,
                               const float *restrict levels, int size, double scale)
{
    const float *first = row, *second = row + size, *third = second + size, *usual = third + size;
    for (int j = 0; j < size; j++) {
        float a = first[j], b = second[j], c = third[j];
        float low = MIN(a, b), high = MAX(a, b), lowest = MIN(low, c), capped = MIN(high, c);
        float median = MAX(low, capped), ceiling = MIN(1.1F * median, 1.2F * lowest);
        float mean = (a + b + c) * (1.0F / 3), flat = levels[j] + MIN(mean, ceiling) - usual[j];
        float known = MIN(lowest, usual[j]), floored = flat < 1e-6F ? 1e-6F : flat;
        out[j] = (known > 0 ? floored : 0) * scale;
    }
}

VECTORISED static void learn(float *restrict usual, const float *restrict row,
                             const float *restrict weights, float own_weight, int size)
{
    for (int j = 0; j < size; j++) {
        float shared = MAX(own_weight, weights[j]), weight = usual[j] > 0 ? shared : 1;
        usual[j] += (MIN(row[j], weights[j]) > 0 ? weight : 0) * (row[j] - usual[j]);
    }
}

static float *layer_of(const struct baseline *baseline, int row, int64_t layer)
{
    return baseline->rows[row] + layer * baseline->size;
}

static void prepare(struct baseline *baseline, int size)
{
    baseline->size = size;
    baseline->rows = NEW(float *, (size_t)size);
    baseline->learnt = NEW(int, (size_t)size);
    baseline->weights = NEW(float, (size_t)size);
    baseline->suspected_at = NEW(int64_t, (size_t)size);
    baseline->change = matrix_new(size);
}

/* What an unchanged cell of this host's rows is set to; NaN for a member that is too new. */
static void set_levels(float *levels, const struct baseline *baseline,
                       const struct channel *channel, int host)
{
    float inside = (float)(channel->usual[PATH_INSIDE] / baseline->scale);
    for (int j = 0; j < channel->size; j++)
        levels[j] = baseline->learnt[j] < ENOUGH_WINDOWS   ? NAN
                    : channel->topology.host_of[j] == host ? inside
                                                           : 1;
}

const struct matrix *baseline_change(struct baseline *baseline, const struct channel *channel)
{
    const struct window *window = &channel->window;
    int size = channel->size, host = -1;
    if (!baseline->rows)
        prepare(baseline, size);
    baseline->windows++;
    float *levels = NEW(float, (size_t)size);
    for (int i = 0; i < size; i++) {
        const double *row = window->matrix.rows[i];
        if (!baseline->rows[i] && !row)
            continue;
        if (!baseline->rows[i]) /* its pages are touched only as they are needed */
            baseline->rows[i] = NEW(float, (RECENT_WINDOWS + 1) * (size_t)size);
        float *newest = layer_of(baseline, i, baseline->windows % RECENT_WINDOWS);
        /* Learning from the row that is about to go saves a pass over all the cells. */
        if (baseline->weights[i] > 0)
            learn(layer_of(baseline, i, RECENT_WINDOWS), newest, baseline->weights,
                  baseline->weights[i], size);
        if (row)
            normalise(newest, row, size, baseline->scale);
        else
            memset(newest, 0, (size_t)size * sizeof *newest);
        if (baseline->learnt[i] < ENOUGH_WINDOWS)
            continue;
        if (host != channel->topology.host_of[i])
            set_levels(levels, baseline, channel, host = channel->topology.host_of[i]);
        compare(matrix_row(&baseline->change, i), baseline->rows[i], levels, size, baseline->scale);
    }
    free(levels);
    memset(baseline->weights, 0, (size_t)size * sizeof *baseline->weights);
    return host < 0 ? NULL : &baseline->change;
}

static void note_suspects(struct baseline *baseline, const struct patterns *patterns,
                          int64_t window)
{
    for (const struct pattern *pattern = patterns->items;
         pattern && pattern < patterns->items + patterns->count; pattern++) {
        const struct ids *sets[] = {&pattern->members, &pattern->from, &pattern->to};
        for (size_t s = 0; s < COUNT_OF(sets); s++)
            for (int k = 0; k < sets[s]->count; k++)
                baseline->suspected_at[sets[s]->items[k]] = window;
    }
}

void baseline_learn(struct baseline *baseline, const struct patterns *patterns)
{
    int size = baseline->size;
    note_suspects(baseline, patterns, baseline->windows);
    if (baseline->windows < RECENT_WINDOWS)
        return;
    /* A running mean that turns into a slow moving one. A weight of 0 leaves a member out. */
    for (int i = 0; i < size; i++) {
        if (baseline->suspected_at[i] > baseline->windows - RECENT_WINDOWS)
            continue;
        baseline->learnt[i] = MIN(baseline->learnt[i] + 1, REMEMBERED_WINDOWS);
        baseline->weights[i] = 1.0F / (float)baseline->learnt[i];
    }
}

void habit_learn(struct habit *habit, double value)
{
    habit->windows = MIN(habit->windows + 1, REMEMBERED_WINDOWS);
    if (habit->windows > 1)
        habit->deviation += (fabs(value - habit->mean) - habit->deviation) / (habit->windows - 1);
    habit->mean += (value - habit->mean) / habit->windows;
}

double habit_excess(const struct habit *habit, double value, double least)
{
    if (habit->windows < ENOUGH_FOR_A_HABIT)
        return 0;
    return (value - habit->mean) / fmax(least, 5 * habit->deviation);
}
