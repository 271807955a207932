#include "analysis/rules/method/baseline.h"

#include <string.h>

#include "analysis/model/channel.h"
#include "analysis/util/vectorised.h"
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
    free(baseline->change.halves);
    *baseline = (struct baseline){0};
}

/* A member's row is its usual cells, then these layers of halves: the recent ones and the change.
 */
static half *layer_of(const struct baseline *baseline, int row, int64_t layer)
{
    return (half *)(baseline->rows[row] + baseline->size) + layer * baseline->size;
}

/* What all of a row's cells are treated with. */
struct treatment {
    const float *levels, *weights; /* for each column; a level of 0 has no change yet */
    float own_weight;
    double inverse_scale;
    int size;
};

/*
 * One pass, since memory is what limits it. `usual` learns from `oldest`, and `row` replaces that.
 * A change is by the mean of the recent windows, held down by the lower ones so that a blip is
 * none.
 */
VECTORISED static void take_row(const double *restrict row, float *restrict usual,
                                half *restrict oldest, const half *restrict second,
                                const half *restrict third, half *restrict change,
                                const struct treatment *treatment)
{
    const float *restrict levels = treatment->levels, *restrict weights = treatment->weights;
    float own_weight = treatment->own_weight, may_learn = own_weight > 0 ? 1.0F : 0;
    double inverse_scale = treatment->inverse_scale;
    for (int j = 0, size = treatment->size; j < size; j++) {
        float old = half_value(oldest[j]), level = usual[j], shared = MAX(own_weight, weights[j]);
        float weight = (level > 0 ? shared : 1) * may_learn;
        usual[j] = level += (MIN(old, weights[j]) > 0 ? weight : 0) * (old - level);

        float read = (float)(row[j] * inverse_scale);
        oldest[j] =
            (half)(half_of_positive(read) & -(read > 0)); /* not read counts as no traffic */

        float a = half_value(oldest[j]), b = half_value(second[j]), c = half_value(third[j]);
        float low = MIN(a, b), high = MAX(a, b), lowest = MIN(low, c), capped = MIN(high, c);
        float median = MAX(low, capped), ceiling = MIN(1.1F * median, 1.2F * lowest);
        float mean = (a + b + c) * (1.0F / 3), flat = levels[j] + MIN(mean, ceiling) - level;
        float seen = MIN(lowest, level);
        change[j] = (half)(half_of_positive(flat) & -(MIN(seen, levels[j]) > 0));
    }
}

static void prepare(struct baseline *baseline, int size)
{
    baseline->size = size;
    baseline->rows = NEW(float *, (size_t)size);
    baseline->learnt = NEW(int, (size_t)size);
    baseline->weights = NEW(float, (size_t)size);
    baseline->suspected_at = NEW(int64_t, (size_t)size);
    baseline->change = (struct waits){size, .halves = NEW(half *, (size_t)size)};
}

/* What an unchanged cell of this host's rows is set to; 0 for a member that is too new. */
VECTORISED static void set_levels(float *restrict levels, const struct baseline *baseline,
                                  const struct channel *channel, int host)
{
    float inside = (float)(channel->usual[PATH_INSIDE] / baseline->scale);
    const int *learnt = baseline->learnt, *host_of = channel->topology.host_of;
    for (int j = 0, size = channel->size; j < size; j++) {
        float level = host_of[j] == host ? inside : 1;
        levels[j] = learnt[j] < ENOUGH_WINDOWS ? 0 : level;
    }
}

const struct waits *baseline_change(struct baseline *baseline, const struct channel *channel)
{
    int size = channel->size, host = -1;
    if (!baseline->rows)
        prepare(baseline, size);
    int64_t now = ++baseline->windows;
    baseline->change.scale = baseline->scale;
    float *levels = NEW(float, (size_t)size);
    double *silence = NEW(double, (size_t)size);
    struct treatment treatment = {levels, baseline->weights, 0, 1 / baseline->scale, size};
    for (int i = 0; i < size; i++) {
        const double *row = channel->window.matrix.rows[i];
        if (!baseline->rows[i] && !row)
            continue;
        if (!baseline->rows[i])
            baseline->rows[i] =
                allocate((size_t)size, sizeof(float) + (RECENT_WINDOWS + 1) * sizeof(half));
        half *change = layer_of(baseline, i, RECENT_WINDOWS);
        if (baseline->learnt[i] >= ENOUGH_WINDOWS) {
            baseline->change.halves[i] = change;
            if (host != channel->topology.host_of[i])
                set_levels(levels, baseline, channel, host = channel->topology.host_of[i]);
        }
        treatment.own_weight = baseline->weights[i];
        take_row(row ? row : silence, baseline->rows[i],
                 layer_of(baseline, i, now % RECENT_WINDOWS),
                 layer_of(baseline, i, (now + 1) % RECENT_WINDOWS),
                 layer_of(baseline, i, (now + 2) % RECENT_WINDOWS), change, &treatment);
    }
    free(levels);
    free(silence);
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
