#include "analysis/rules/method/job_waits.h"

#include <string.h>

#include "analysis/rules/method/ledger.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

static bool gives_totals(const struct channel *channel)
{
    return !channel->overview && channel->window.waiting && !channel_cells_compare(channel);
}

static void add_waited_for(struct job_waits *waits, const struct channel *channel, double seconds)
{
    const struct window *window = &channel->window;
    double *longest = NEW(double, (size_t)channel->size), most = 0;
    for (int i = 0; i < channel->size; i++) {
        most = fmax(most, window->waiting[i]);
        for (int j = 0; !window->durations && window->matrix.rows[i] && j < channel->size; j++)
            if (window->matrix.rows[i][j] > longest[j])
                longest[j] = window->matrix.rows[i][j];
    }
    for (int i = 0; i < channel->size; i++) {
        int rank = channel->ranks[i];
        double own =
            window->durations ? (most - window->waiting[i]) * seconds : longest[i] / SECOND;
        waits->waited_for[rank] += own > 0 ? own : 0;
        if (own > waits->most[rank]) {
            waits->most[rank] = own;
            waits->channel_ids[rank] = channel->id;
        }
    }
    free(longest);
}

static void add_waited(struct job_waits *waits, const struct channel *channel, double seconds)
{
    for (int i = 0; i < channel->size; i++) {
        double *sum = &waits->waited[channel->ranks[i]];
        double own = channel->window.durations ? channel->window.durations[i] / SECOND
                                               : channel->window.waiting[i] * seconds;
        if (!isnan(own))
            *sum = isnan(*sum) ? own : *sum + own;
    }
}

static void start_anew(struct job_waits *waits, int size)
{
    if (waits->size != size) {
        job_waits_free(waits);
        size_t count = (size_t)size;
        waits->size = size;
        waits->waited = NEW(double, count);
        waits->waited_for = NEW(double, count);
        waits->most = NEW(double, count);
        waits->channel_ids = NEW(int, count);
    }
    for (int r = 0; r < size; r++) {
        waits->waited[r] = NAN;
        waits->waited_for[r] = waits->most[r] = 0;
    }
    waits->began = waits->taken_until;
    waits->length = 0;
}

/* One that is used about as often as the busiest, and has not stopped. */
static bool is_due(const struct job_waits *waits, const struct model *model,
                   const struct channel *channel)
{
    const struct window *window = &channel->window;
    return gives_totals(channel) && window->end <= waits->began &&
           (double)window->span / SECOND <= 3 * waits->length &&
           (model->sampled_at - window->end) / 3 < window->span;
}

static int island_of(int *leaders, int rank)
{
    while (leaders[rank] != rank)
        rank = leaders[rank] = leaders[leaders[rank]];
    return rank;
}

/* Links each island's ranks in a ring. A group that the ledger no longer remembers joins none. */
static int *find_islands(const struct model *model, const struct job *job, double seconds)
{
    int *leaders = NEW(int, (size_t)job->rank_count), *next = NEW(int, (size_t)job->rank_count);
    for (int r = 0; r < job->rank_count; r++)
        leaders[r] = next[r] = r;
    for (int c = 0; c < job->channel_count; c++) {
        const struct channel *channel = job->channels[c];
        if (channel->overview || !channel->window.end ||
            (double)(model->sampled_at - channel->window.end) / SECOND > LEDGER_WINDOWS * seconds)
            continue;
        for (int i = 1; i < channel->size; i++) {
            int a = island_of(leaders, channel->ranks[0]),
                b = island_of(leaders, channel->ranks[i]);
            int after_a = next[a];
            leaders[b] = a;
            next[a] = next[b];
            next[b] = after_a;
        }
    }
    free(leaders);
    return next;
}

/*
 * Ranks that no timed group joins, such as a server's replicas, do not wait for each other's slow
 * rank. So each such island's waits are counted from its own median.
 */
static void level_islands(struct job_waits *waits, const struct model *model, const struct job *job,
                          double seconds)
{
    int *next = find_islands(model, job, seconds);
    double *known = NEW(double, (size_t)waits->size);
    for (int first = 0; first < waits->size; first++) {
        int members = 0;
        for (int r = first; next[r] >= 0 && (!members || r != first); r = next[r])
            known[members++] = waits->waited[r];
        if (members == waits->size)
            break;
        double level = stats_upper_median(known, stats_known(known, known, (size_t)members));
        for (int r = first, after; (after = next[r]) >= 0; r = after) {
            waits->waited[r] -= level;
            next[r] = -1;
        }
    }
    free(known);
    free(next);
}

/* A sample cuts the busy groups a step apart, now one first and now another. So the shortest of
 * their new windows is too short, and their mean is right. */
static double mean_length(const struct job_waits *waits, const struct job *job, double shortest)
{
    double sum = 0;
    int count = 0;
    for (int c = 0; c < job->channel_count; c++) {
        const struct channel *channel = job->channels[c];
        double seconds = (double)channel->window.span / SECOND;
        if (gives_totals(channel) && channel->window.end > waits->taken_until &&
            seconds <= 1.5 * shortest) {
            sum += seconds;
            count++;
        }
    }
    return count ? sum / count : 0;
}

double job_waits_gather(struct job_waits *waits, const struct model *model, const struct job *job)
{
    if (waits->size != job->rank_count || waits->is_whole)
        start_anew(waits, job->rank_count);
    int64_t newest = waits->taken_until;
    double shortest = INFINITY;
    for (int c = 0; c < job->channel_count; c++) {
        const struct channel *channel = job->channels[c];
        if (!gives_totals(channel) || channel->window.end <= waits->taken_until)
            continue;
        double seconds = (double)channel->window.span / SECOND;
        add_waited(waits, channel, seconds);
        add_waited_for(waits, channel, seconds);
        shortest = fmin(shortest, seconds);
        newest = MAX(newest, channel->window.end);
    }
    waits->length = fmax(waits->length, mean_length(waits, job, shortest));
    waits->taken_until = newest;
    waits->is_whole = waits->length > 0;
    for (int c = 0; c < job->channel_count; c++)
        waits->is_whole &= !is_due(waits, model, job->channels[c]);
    if (!waits->is_whole)
        return 0;
    double passed = waits->began ? (double)(newest - waits->began) / SECOND : 0;
    double seconds = passed > 1.8 * waits->length ? passed : waits->length;
    for (int c = 0; c < job->channel_count; c++)
        if (channel_cells_compare(job->channels[c]) &&
            channel_recent_waiting(model, job->channels[c]))
            add_waited(waits, job->channels[c], seconds);
    for (int r = 0; r < waits->size; r++) {
        waits->waited[r] /= seconds;
        waits->waited_for[r] /= seconds;
    }
    level_islands(waits, model, job, seconds);
    return seconds;
}

void job_waits_free(struct job_waits *waits)
{
    free(waits->waited);
    free(waits->waited_for);
    free(waits->most);
    free(waits->channel_ids);
    memset(waits, 0, sizeof *waits);
}
