#include "analysis/findings/rank_totals.h"

#include "analysis/model/cells.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

struct means {
    double *rows, *columns, *scratch;
};

static void average_matrix(const struct matrix *matrix, struct means *means)
{
    double *counts = means->scratch;
    for (int i = 0; i < matrix->size; i++) {
        const double *row = matrix->rows[i];
        double sum = 0, count = 0;
        for (int j = 0; row && j < matrix->size; j++) {
            bool is_wait = row[j] > 0 && j != i;
            sum += is_wait ? row[j] : 0;
            count += is_wait;
            means->columns[j] += is_wait ? row[j] : 0;
            counts[j] += is_wait;
        }
        means->rows[i] = count ? sum / count : NAN;
    }
    for (int j = 0; j < matrix->size; j++)
        means->columns[j] = counts[j] ? means->columns[j] / counts[j] : NAN;
}

static void compare_durations(const double *durations, int size, struct means *means)
{
    size_t count = stats_known(means->scratch, durations, (size_t)size);
    double typical = stats_upper_median(means->scratch, count),
           least = stats_select(means->scratch, count, 0);
    for (int i = 0; i < size; i++) {
        means->rows[i] = durations[i] - least;
        means->columns[i] = durations[i] > typical ? 0 : typical - durations[i];
    }
}

static void add_to(float *total, double value)
{
    if (!isnan(value))
        *total = (float)fmin((isnan(*total) ? 0 : *total) + value, 1e30);
}

static bool is_timed(const struct channel *channel)
{
    return channel->window.span > 0 && channel->unit->nanoseconds > 0;
}

static void add_channel(struct rank_totals *totals, const struct model *model,
                        const struct channel *channel)
{
    const struct window *window = &channel->window;
    size_t size = (size_t)channel->size;
    struct means means = {NEW(double, size), NEW(double, size), NEW(double, size)};
    if (window->durations)
        compare_durations(window->durations, channel->size, &means);
    else
        average_matrix(&window->matrix, &means);
    double usual =
        stats_lower_median(means.scratch, stats_known(means.scratch, means.columns, size));
    double scale = totals->unit_of ? (channel->unit == totals->unit_of->unit ? 1.0 : (double)NAN)
                   : is_timed(channel) ? channel->unit->nanoseconds / (double)window->span
                                       : NAN;
    for (int i = 0; i < channel->size; i++) {
        int host = channel->job->ranks[channel->ranks[i]].host;
        struct rank_total *total = &totals->items[channel->ranks[i]];
        if (host >= 0 && model->hosts[host].state != HOST_UP)
            continue;
        add_to(&total->waited, means.rows[i] * scale);
        add_to(&total->caused, means.columns[i] * scale);
        double heat =
            channel->noticeable > 0 ? (means.columns[i] - usual) / channel->noticeable : 0;
        if (!isnan(means.columns[i]))
            total->heat = fmaxf(total->heat, (float)fmin(fmax(heat, 0), 1e6));
        if (window->rate > 0)
            total->rate = fminf(total->rate, (float)fmin(window->rate, 1e30));
    }
    free(means.rows);
    free(means.columns);
    free(means.scratch);
}

static bool gives_waits(const struct model *model, const struct channel *channel)
{
    return (channel->window.durations || channel->window.matrix.size) && !channel->overview &&
           !channel->unit->is_bandwidth && !channel_is_old(model, channel);
}

struct rank_totals rank_totals_of(const struct model *model, const struct job *job)
{
    struct rank_totals totals = {.items = NEW(struct rank_total, (size_t)job->rank_count)};
    for (int r = 0; r < job->rank_count; r++)
        totals.items[r] = (struct rank_total){NAN, NAN, NAN, NAN, false};
    bool has_shares = false;
    for (int c = job->channel_count - 1; c >= 0; c--) {
        if (gives_waits(model, job->channels[c])) {
            has_shares |= is_timed(job->channels[c]);
            totals.unit_of = has_shares ? NULL : job->channels[c];
        }
    }
    for (int c = 0; c < job->channel_count; c++)
        if (gives_waits(model, job->channels[c]))
            add_channel(&totals, model, job->channels[c]);
    if (job->sampled && !totals.unit_of && gives_waits(model, job->sampled))
        add_channel(&totals, model, job->sampled);
    for (int f = 0; f < model->diagnosis->findings.count; f++) {
        const struct finding *finding = &model->diagnosis->findings.items[f];
        for (int i = 0; finding->job_id == job->id && i < finding->ranks.count; i++)
            if (finding->ranks.items[i] < job->rank_count)
                totals.items[finding->ranks.items[i]].is_named = true;
    }
    return totals;
}
