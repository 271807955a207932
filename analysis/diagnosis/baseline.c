#include "analysis/diagnosis/baseline.h"

#include "analysis/model/channel.h"
#include "probes/common/memory.h"

enum { ENOUGH_WINDOWS = 3, ENOUGH_FOR_A_HABIT = 8, REMEMBERED_WINDOWS = 600 };

void baseline_free(struct baseline *baseline)
{
    for (int i = 0; baseline->rows && i < baseline->size; i++)
        free(baseline->rows[i]);
    free(baseline->rows);
    free(baseline->learnt);
    free(baseline->suspected_at);
    free(baseline->habits);
    *baseline = (struct baseline){0};
}

static bool is_comparable(const struct window *window)
{
    return window->matrix.size && window->scale > 0;
}

/* The mean of the recent windows, held down by the lower ones so that a blip is no change. */
static void compare_row(const struct channel *channel, int i, double *out)
{
    const struct window *windows = channel->windows;
    const struct baseline *baseline = &channel->baseline;
    const double *first = windows[0].matrix.rows[i], *second = windows[1].matrix.rows[i];
    const double *third = windows[2].matrix.rows[i];
    const int *host_of = channel->topology.host_of;
    double scale = windows[0].scale;
    double second_scale = scale / windows[1].scale, third_scale = scale / windows[2].scale;
    for (int j = 0; j < channel->size; j++) {
        double a = first[j], b = second[j] * second_scale, c = third[j] * third_scale;
        double low = MIN(a, b), high = MAX(a, b), median = MAX(low, MIN(high, c));
        double recent = MIN((a + b + c) / 3, MIN(1.1 * median, 1.2 * MIN(low, c)));
        double before = baseline->rows[i][j] * scale;
        double flat =
            (host_of[i] == host_of[j] ? channel->usual[PATH_INSIDE] : scale) + recent - before;
        bool known = a > 0 && b > 0 && c > 0 && before > 0 && baseline->learnt[j] >= ENOUGH_WINDOWS;
        out[j] = known ? MAX(flat, 1e-6 * scale) : NAN;
    }
}

struct matrix baseline_change(const struct channel *channel)
{
    const struct baseline *baseline = &channel->baseline;
    struct matrix change = {0};
    for (int w = 0; w < RECENT_WINDOWS; w++)
        if (!baseline->rows || !is_comparable(&channel->windows[w]))
            return change;
    for (int i = 0; i < channel->size; i++) {
        bool whole = baseline->rows[i] && baseline->learnt[i] >= ENOUGH_WINDOWS;
        for (int w = 0; w < RECENT_WINDOWS; w++)
            whole = whole && channel->windows[w].matrix.rows[i];
        if (!whole)
            continue;
        if (!change.size)
            change = matrix_new(channel->size);
        change.rows[i] = reallocate(NULL, (size_t)channel->size, sizeof(double));
        compare_row(channel, i, change.rows[i]);
    }
    return change;
}

static void note_suspects(struct baseline *baseline, const struct suspects *suspects,
                          int64_t window)
{
    for (const struct suspect *suspect = suspects->items;
         suspect && suspect < suspects->items + suspects->count; suspect++) {
        const struct ids *sets[] = {&suspect->members, &suspect->from, &suspect->to};
        for (size_t s = 0; s < COUNT_OF(sets); s++)
            for (int k = 0; k < sets[s]->count; k++)
                baseline->suspected_at[sets[s]->items[k]] = window;
    }
}

void baseline_learn(struct channel *channel, const struct suspects *suspects)
{
    struct baseline *baseline = &channel->baseline;
    int size = baseline->size = channel->size;
    if (!baseline->rows) {
        baseline->rows = NEW(float *, (size_t)size);
        baseline->learnt = NEW(int, (size_t)size);
        baseline->suspected_at = NEW(int64_t, (size_t)size);
    }
    note_suspects(baseline, suspects, channel->window_count);
    const struct window *oldest = &channel->windows[RECENT_WINDOWS - 1];
    if (!is_comparable(oldest))
        return;
    /* A running mean that turns into a slow moving one. A weight of 0 leaves a member out. */
    float *weights = NEW(float, (size_t)size);
    for (int i = 0; i < size; i++) {
        if (baseline->suspected_at[i] > channel->window_count - RECENT_WINDOWS)
            continue;
        baseline->learnt[i] = MIN(baseline->learnt[i] + 1, REMEMBERED_WINDOWS);
        weights[i] = 1.0F / (float)baseline->learnt[i];
    }
    double inverse_scale = 1 / oldest->scale;
    for (int i = 0; i < size; i++) {
        const double *row = oldest->matrix.rows[i];
        if (!row || weights[i] == 0)
            continue;
        float *usual = baseline->rows[i] =
            baseline->rows[i] ? baseline->rows[i] : NEW(float, (size_t)size);
        for (int j = 0; j < size; j++) {
            float value = (float)MIN(row[j] * inverse_scale, 1e30);
            if (row[j] > 0 && weights[j] > 0)
                usual[j] += (usual[j] > 0 ? MAX(weights[i], weights[j]) : 1) * (value - usual[j]);
        }
    }
    free(weights);
}

struct habit *baseline_habit(struct baseline *baseline, int size, int member)
{
    if (!baseline->habits)
        baseline->habits = NEW(struct habit, (size_t)size);
    return &baseline->habits[member];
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
