/*
 * Cuts what live members report into windows. A step can take a minute, so a window stretches
 * until it holds progress. Hosts' clocks are never compared, only lengths of time. Waits are
 * rounded to floats, as a recording keeps them, so that it gives the same findings again.
 */
#include "analysis/intake/sources.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

static double *new_unknowns(int count)
{
    double *values = NEW(double, (size_t)count);
    for (int i = 0; i < count; i++)
        values[i] = NAN;
    return values;
}

/* Waits for those who had traffic last time, but not for ever: they may have no more. */
static bool holds_progress(const struct model *model, const struct channel *channel)
{
    int active = 0, lagging = 0;
    int64_t span = 0;
    for (int i = 0; i < channel->size; i++) {
        const struct member *member = channel->members[i];
        if (!member_reports(model, member))
            continue;
        active += member->rounds > 0;
        lagging += !member->rounds && member->was_active;
        span = MAX(span, member->span);
    }
    int64_t patience = 3 * MAX(model->settings.interval, MIN(channel->window.span, 3600 * SECOND));
    return active && span >= model->settings.interval / 2 && (!lagging || span > patience);
}

/* The median of `span` or of `rounds` among the members that had traffic. */
static double typical_of(const struct model *model, const struct channel *channel, bool rounds)
{
    double *values = NEW(double, (size_t)channel->size);
    size_t count = 0;
    for (int i = 0; i < channel->size; i++) {
        const struct member *member = channel->members[i];
        if (member_reports(model, member) && member->rounds)
            values[count++] = rounds ? (double)member->rounds : (double)member->span;
    }
    double typical = stats_upper_median(values, count);
    free(values);
    return typical;
}

/* Rows are read a moment apart, so one may hold a step more than another, or have begun later. */
static double row_correction(const struct channel *channel, const struct member *member,
                             double span, double rounds)
{
    bool in_step = !(channel->traits & TRAIT_POINT_TO_POINT);
    if (in_step && member->rounds && fabs((double)member->rounds - rounds) <= 1)
        return rounds / (double)member->rounds;
    double ratio = span / (double)member->span;
    return ratio > 0.9 && ratio < 1.1 ? 1 : ratio;
}

static void close_measured(struct model *model, struct channel *channel)
{
    if (!holds_progress(model, channel))
        return;
    double span = typical_of(model, channel, false), rounds = typical_of(model, channel, true);
    struct window window = {
        .end = model->now, .span = (int64_t)span, .matrix = matrix_new(channel->size)};
    window.rate = span > 0 ? rounds * SECOND / span : 0;
    if (channel->unit->nanoseconds > 0 && span > 0 && !(channel->traits & TRAIT_NESTED))
        window.waiting = new_unknowns(channel->size);
    for (int i = 0; i < channel->size; i++) {
        struct member *member = channel->members[i];
        if (!member)
            continue;
        if (member_reports(model, member) && member->span > 0) {
            double *row = member->waits ? member->waits : NEW(double, (size_t)channel->size);
            double correction = row_correction(channel, member, span, rounds), sum = 0, most = 0;
            row[i] = 0;
            for (int j = 0; j < channel->size; j++) {
                sum += row[j] = (float)(row[j] * correction);
                most = MAX(most, row[j]);
            }
            row[i] = NAN;
            window.matrix.rows[i] = row;
            /* A library that waits for all its peers at once counts the same time for each. */
            if (window.waiting)
                window.waiting[i] =
                    (float)((channel->traits & TRAIT_POINT_TO_POINT ? sum : most) / span);
        } else {
            free(member->waits);
        }
        member->was_active = member->rounds > 0;
        member->waits = NULL;
        member->span = 0;
        member->rounds = 0;
    }
    channel_push(channel, window);
}

static bool has_marks(const struct model *model, const struct member *member)
{
    return member_reports(model, member) && member->marks;
}

/* The highest sequence number that every reporting member has a mark for, or 0. */
static uint64_t newest_common_mark(const struct model *model, const struct channel *channel)
{
    const struct member *last = NULL;
    for (int i = 0; i < channel->size; i++) {
        const struct member *member = channel->members[i];
        if (has_marks(model, member) && (!last || member->newest_mark < last->newest_mark))
            last = member;
    }
    uint64_t best = 0;
    const struct mark *marks = last ? last->marks : NULL;
    for (int m = 0; marks && m < MARK_COUNT; m++) {
        uint64_t sequence = marks[m].sequence;
        for (int i = 0; i < channel->size && sequence > best; i++)
            if (has_marks(model, channel->members[i]) &&
                !marks_find(channel->members[i]->marks, sequence))
                sequence = 0;
        best = MAX(best, sequence);
    }
    return best;
}

static void derive_waiting(struct window *window, int size)
{
    double least = INFINITY;
    for (int i = 0; i < size; i++)
        least = fmin(least, window->durations[i] = (float)window->durations[i]);
    window->waiting = NEW(double, (size_t)size);
    for (int i = 0; i < size; i++)
        window->waiting[i] = (window->durations[i] - least) / (double)window->span;
}

static void finish_derived(struct channel *channel, struct window window)
{
    derive_waiting(&window, channel->size);
    channel_push(channel, window);
}

/*
 * A broadcast or a reduction lets some ranks run ahead, and they pass the same collectives in
 * less time. What they saved is time that they would have waited.
 */
static void allow_for_running_ahead(const struct channel *channel, struct window *window,
                                    const double *spans)
{
    for (int i = 0; i < channel->size && !(channel->traits & TRAIT_ASYNCHRONOUS); i++)
        if (spans[i] < 0.8 * (double)window->span)
            window->durations[i] += (double)window->span - spans[i];
}

static void close_derived(struct model *model, struct channel *channel)
{
    uint64_t end = newest_common_mark(model, channel), start = 0;
    for (int i = 0; i < channel->size; i++)
        if (has_marks(model, channel->members[i]))
            start = MAX(start, channel->members[i]->base.sequence);
    if (end <= start)
        return;
    struct window window = {.end = model->now, .durations = new_unknowns(channel->size)};
    double *spans = new_unknowns(channel->size), *known = NEW(double, (size_t)channel->size);
    for (int i = 0; start && i < channel->size; i++) {
        const struct member *member = channel->members[i];
        if (!has_marks(model, member) || member->base.sequence != start)
            continue;
        const struct mark *mark = marks_find(member->marks, end);
        if (mark && mark->inside >= member->base.inside && mark->clock > member->base.clock) {
            window.durations[i] = (double)(mark->inside - member->base.inside);
            spans[i] = (double)MIN(mark->clock - member->base.clock, INT64_MAX / 2);
        }
    }
    size_t count = stats_known(known, spans, (size_t)channel->size);
    window.span = count ? (int64_t)stats_upper_median(known, count) : 0;
    window.rate = window.span ? (double)(end - start) * SECOND / (double)window.span : 0;
    allow_for_running_ahead(channel, &window, spans);
    free(known);
    free(spans);
    bool whole = count && window.span >= model->settings.interval / 2;
    for (int i = 0; (whole || !count) && i < channel->size; i++) {
        struct member *member = channel->members[i];
        const struct mark *mark = has_marks(model, member) ? marks_find(member->marks, end) : NULL;
        if (mark)
            member->base = *mark;
    }
    if (whole)
        finish_derived(channel, window);
    else
        free(window.durations);
}

static void sum_waiting(const struct model *model, struct job *job)
{
    for (int r = 0; r < job->rank_count; r++)
        job->ranks[r].waiting = NAN;
    for (int c = 0; c < job->channel_count; c++) {
        const struct channel *channel = job->channels[c];
        const double *waiting = channel_recent_waiting(model, channel);
        for (int i = 0; waiting && i < channel->size; i++) {
            double *sum = &job->ranks[channel->ranks[i]].waiting;
            if (!isnan(waiting[i]))
                *sum = (isnan(*sum) ? 0 : *sum) + waiting[i];
        }
    }
}

static void close_overview(struct model *model, struct channel *channel, int64_t span)
{
    struct window window = {model->now, span, .durations = NEW(double, (size_t)channel->size)};
    for (int r = 0; r < channel->size; r++) {
        double waiting = channel->job->ranks[r].waiting;
        window.durations[r] = (waiting > 1 ? 1 : waiting) * (double)span;
    }
    finish_derived(channel, window);
}

void windows_close(struct model *model, struct job *job)
{
    int64_t span = 0;
    for (int c = 0; c < job->channel_count; c++) {
        struct channel *channel = job->channels[c];
        int64_t before = channel->window_count;
        if (channel->members)
            (channel->basis == BASIS_DERIVED ? close_derived : close_measured)(model, channel);
        if (channel->window_count > before && (!span || channel->window.span < span))
            span = channel->window.span;
    }
    sum_waiting(model, job);
    for (int c = 0; span && c < job->channel_count; c++)
        if (job->channels[c]->overview)
            close_overview(model, job->channels[c], span);
}

void windows_complete(const struct model *model, struct job *job)
{
    for (int c = 0; c < job->channel_count; c++)
        if (job->channels[c]->window.durations && !job->channels[c]->window.waiting)
            derive_waiting(&job->channels[c]->window, job->channels[c]->size);
    sum_waiting(model, job);
}
