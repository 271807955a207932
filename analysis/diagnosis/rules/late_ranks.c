/*
 * The last rank to arrive waits least. This needs only each member's total wait, so it serves
 * derived channels, and traffic whose cells do not compare. It can blame a rank, never a link.
 */
#include "analysis/diagnosis/rules/rules.h"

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

static void group_by_host(const struct topology *topology, struct suspects *suspects, int first)
{
    for (int a = first; topology->host_count > 1 && a < suspects->count; a++) {
        struct suspect *suspect = &suspects->items[a];
        const struct ids *host = &topology->members[topology->host_of[suspect->members.items[0]]];
        int late = 0;
        for (int b = a; b < suspects->count; b++)
            late += ids_overlap(&suspects->items[b].members, host);
        if (late < host->count)
            continue;
        for (int b = suspects->count - 1; b > a; b--)
            if (ids_overlap(&suspects->items[b].members, host))
                suspects_remove(suspects, b);
        ids_add_all(&suspect->members, host);
    }
}

void find_late_ranks(struct channel *channel, struct suspects *suspects)
{
    const struct window *window = &channel->window;
    double *known = NEW(double, (size_t)channel->size);
    size_t count = stats_known(known, window->waiting, (size_t)channel->size);
    double typical = stats_upper_median(known, count);
    double least = fmax(LATE, count >= 6 ? SPREADS * stats_spread(known, count) : 0);
    free(known);
    double span = (double)window->span / channel->unit->nanoseconds;
    channel->noticeable = fmax(channel->noticeable, LATE * span);

    int first = suspects->count;
    for (int i = 0; count >= 2 && i < channel->size; i++) {
        double lateness = typical - window->waiting[i];
        if (isnan(lateness))
            continue;
        struct habit *habit = baseline_habit(&channel->baseline, channel->size, i);
        double change = habit_excess(habit, lateness, LATER_THAN_BEFORE);
        bool plain = lateness > least, changed = change > 1 && lateness > LATER_THAN_BEFORE;
        if (!plain && !changed) {
            habit_learn(habit, lateness);
        } else if (is_waited_for(window, i, lateness * span)) {
            double own = window->durations ? window->durations[i] : window->waiting[i] * span;
            struct suspect suspect = {PATTERN_LATE, .usual = own, .excess = lateness * span,
                                      .strength = plain ? lateness / least : change,
                                      .is_change = !plain};
            ids_add(&suspect.members, i);
            suspects_add(suspects, suspect);
        }
    }
    group_by_host(&channel->topology, suspects, first);
}

static double waiting_elsewhere(const struct channel *channel, const double *here, int member)
{
    return channel->job->ranks[channel->ranks[member]].waiting - here[member];
}

void excuse_victims(const struct model *model, const struct channel *channel,
                    struct suspects *suspects)
{
    const double *here =
        channel->stored ? channel->window.waiting : windows_recent_waiting(model, channel);
    if (!here || !suspects->count)
        return;
    /* Everyone may wait elsewhere, as in a pipeline's bubble: only waiting more is an excuse. */
    double *values = NEW(double, (size_t)channel->size);
    size_t count = 0;
    for (int i = 0; i < channel->size; i++)
        if (!isnan(waiting_elsewhere(channel, here, i)) && !suspects_name(suspects, i))
            values[count++] = waiting_elsewhere(channel, here, i);
    double peers = stats_lower_median(values, count);
    free(values);
    double span = (double)channel->window.span / channel->unit->nanoseconds;
    for (int s = suspects->count - 1; s >= 0; s--) {
        struct suspect *suspect = &suspects->items[s];
        if (suspect->pattern != PATTERN_LATE)
            continue;
        struct ids guilty = {0};
        for (int k = 0; k < suspect->members.count; k++) {
            int member = suspect->members.items[k];
            if (!(waiting_elsewhere(channel, here, member) - peers > 0.4 * suspect->excess / span))
                ids_add(&guilty, member);
        }
        ids_free(&suspect->members);
        suspect->members = guilty;
        if (!guilty.count)
            suspects_remove(suspects, s);
    }
}
