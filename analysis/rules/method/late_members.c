/*
 * Who is late in one window, where that is all there is to go by: a file's window, which sums up
 * many steps, or a sparse matrix. It is an outlier test of each member's total wait against its
 * group's median and MAD, and against its own running mean.
 */
#include "analysis/rules/method/late_members.h"

#include "analysis/util/stats.h"
#include "probes/common/memory.h"

/* Shares of the time that passed. Healthy jobs have been seen with a rank 7% late. */
static const double LATE = 0.12, LATER_THAN_BEFORE = 0.05;
static const double SPREADS = 4;

static bool is_waited_for(const struct window *window, int member, double excess)
{
    if (window->durations)
        return true;
    for (int i = 0; i < window->matrix.size; i++)
        if (matrix_at(&window->matrix, i, member) > excess / 2)
            return true;
    return false;
}

static void group_by_host(const struct topology *topology, struct patterns *patterns, int first)
{
    for (int a = first; topology->host_count > 1 && a < patterns->count; a++) {
        struct pattern *pattern = &patterns->items[a];
        const struct ids *host = &topology->members[topology->host_of[pattern->members.items[0]]];
        int late = 0;
        for (int b = a; b < patterns->count; b++)
            late += ids_overlap(&patterns->items[b].members, host);
        if (late < host->count)
            continue;
        for (int b = patterns->count - 1; b > a; b--)
            if (ids_overlap(&patterns->items[b].members, host))
                patterns_remove(patterns, b);
        ids_add_all(&pattern->members, host);
    }
}

void find_late_ranks(struct channel *channel, struct habit **habits, struct patterns *patterns)
{
    *habits = *habits ? *habits : NEW(struct habit, (size_t)channel->size);
    const struct window *window = &channel->window;
    double *known = NEW(double, (size_t)channel->size);
    size_t count = stats_known(known, window->waiting, (size_t)channel->size);
    double typical = stats_upper_median(known, count);
    double least = fmax(LATE, count >= 6 ? SPREADS * stats_spread(known, count) : 0);
    free(known);
    double span = (double)window->span / channel->unit->nanoseconds;
    channel->noticeable = fmax(channel->noticeable, LATE * span);

    int first = patterns->count;
    for (int i = 0; count >= 2 && i < channel->size; i++) {
        double lateness = typical - window->waiting[i];
        if (isnan(lateness))
            continue;
        struct habit *habit = &(*habits)[i];
        double change = habit_excess(habit, lateness, LATER_THAN_BEFORE);
        bool plain = lateness > least, changed = change > 1 && lateness > LATER_THAN_BEFORE;
        if (!plain && !changed) {
            habit_learn(habit, lateness);
        } else if (is_waited_for(window, i, lateness * span)) {
            double own = window->durations ? window->durations[i] : window->waiting[i] * span;
            struct pattern pattern = {PATTERN_LATE, .usual = own, .excess = lateness * span,
                                      .strength = plain ? lateness / least : change,
                                      .is_change = !plain};
            ids_add(&pattern.members, i);
            patterns_add(patterns, pattern);
        }
    }
    group_by_host(&channel->topology, patterns, first);
}
