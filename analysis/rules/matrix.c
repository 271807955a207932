/*
 * Slow ranks, ports and links in a matrix of measured waits. Median polish takes each cell as the
 * level of its kind of path plus a column and a row effect; what exceeds both a threshold and its
 * noise (the MAD) is a pattern. Each window is fitted twice: alone, and as its change from a moving
 * baseline. The usual is what most ranks do, so if most are slow alike none is named, and a small
 * fault that was there from the start becomes the baseline.
 */
#include "analysis/rules/method/late_members.h"
#include "analysis/rules/method/racks.h"
#include "analysis/rules/patterns.h"
#include "probes/common/memory.h"

/* In typical waits. Healthy paths differ, so within one window a fault must be large; against its
 * own past a path varies little. */
static const struct thresholds PLAIN = {.rank = 0.75, .host_pair = 1.2, .link = 1.7};
static const struct thresholds CHANGE = {.rank = 0.11, .host_pair = 0.16, .link = 0.16};

/* Of a late rank's delay. Those that it releases wake at different times: on busy processors up to
 * a quarter of it apart, which costs nothing while they go on to wait for it again. */
static const double SMALL_ELSEWHERE = 0.1, SMALL_HEAD_START = 0.5;

struct memory {
    struct baseline baseline;
    struct racks racks;
    struct habit *habits;
    int64_t windows;
};

static void find_by_fit(const struct waits *waits, const struct topology *topology,
                        const struct thresholds *thresholds, struct fit *fit,
                        struct patterns *patterns)
{
    if (fit_matrix(fit, waits, topology, thresholds)) {
        find_slow_ranks(fit, patterns);
        find_slow_links(fit, patterns);
    }
    fit_free(fit);
}

static bool is_explained(const struct patterns *known, const struct pattern *pattern)
{
    for (const struct pattern *other = known->items; other && other < known->items + known->count;
         other++) {
        const struct ids *sets[] = {&pattern->members, &pattern->from, &pattern->to};
        for (size_t i = 0; i < COUNT_OF(sets); i++)
            if (ids_overlap(sets[i], &other->members) || ids_overlap(sets[i], &other->from) ||
                ids_overlap(sets[i], &other->to))
                return true;
        /* A large fault shifts everyone's timing a little. */
        if (pattern->excess < 0.1 * other->excess)
            return true;
    }
    return false;
}

static void add_unexplained(struct patterns *patterns, struct patterns *more)
{
    for (int i = more->count - 1; i >= 0; i--)
        if (is_explained(patterns, &more->items[i]))
            patterns_remove(more, i);
    for (int i = 0; i < more->count; i++)
        patterns_add(patterns, more->items[i]);
    free(more->items);
}

static void find_changes(struct baseline *baseline, const struct channel *channel,
                         struct patterns *patterns)
{
    const struct waits *change = baseline_change(baseline, channel);
    struct patterns changes = {0};
    struct thresholds thresholds = CHANGE;
    thresholds.earlier = baseline->noise;
    struct fit fit = {0};
    if (change)
        find_by_fit(change, &channel->topology, &thresholds, &fit, &changes);
    if (fit.noise.windows)
        baseline->noise = fit.noise;

    for (int i = 0; i < changes.count; i++)
        changes.items[i].is_change = true;
    add_unexplained(patterns, &changes);
}

static struct matrix inverted(const struct matrix *bandwidths)
{
    struct matrix waits = matrix_new(bandwidths->size);
    for (int i = 0; i < waits.size; i++)
        for (int j = 0; bandwidths->rows[i] && j < waits.size; j++)
            matrix_row(&waits, i)[j] = bandwidths->rows[i][j] > 0 ? 1 / bandwidths->rows[i][j] : 0;
    return waits;
}

/* An inferred placement is looked at again now and then, in case a fault misled it. */
static void place_members(const struct model *model, struct channel *channel,
                          const struct matrix *waits)
{
    int64_t count = channel->window_count;
    if (channel->topology.size && !(channel->topology.inferred && (count & (count - 1)) == 0))
        return;
    int per_host = model->settings.ranks_per_host;
    struct topology found =
        per_host ? topology_from_blocks(channel->size, per_host) : topology_infer(waits);
    if (channel->topology.size && found.host_count == 1) {
        topology_free(&found);
        return;
    }
    topology_free(&channel->topology);
    channel->topology = found;
    channel->topology.is_assumed = true;
}

/* A slow boundary is all there is to say of the paths across it. */
static void add_boundaries(struct patterns *patterns, struct patterns *boundaries)
{
    for (const struct pattern *slow = boundaries->items;
         slow && slow < boundaries->items + boundaries->count; slow++) {
        for (int i = patterns->count - 1; i >= 0; i--) {
            const struct pattern *own = &patterns->items[i];
            if (own->excess < 2 * slow->excess &&
                ((ids_overlap(&own->from, &slow->from) && ids_overlap(&own->to, &slow->to)) ||
                 (ids_overlap(&own->from, &slow->to) && ids_overlap(&own->to, &slow->from))))
                patterns_remove(patterns, i);
        }
        patterns_add(patterns, *slow);
    }
    free(boundaries->items);
}

/* The longest delay in the other channels of this member. */
static double delay_elsewhere(const struct model *model, const struct channel *channel, int member)
{
    double longest = 0;
    for (int c = 0; c < channel->job->channel_count; c++) {
        const struct channel *other = channel->job->channels[c];
        if (other != channel && other->delay > longest && other->unit == channel->unit &&
            channel_is_recent(model, other) && channel_position(other, channel->ranks[member]) >= 0)
            longest = other->delay;
    }
    return longest;
}

static void drop_overshadowed(const struct model *model, struct channel *channel,
                              struct patterns *patterns)
{
    double span = (double)channel->window.span;
    channel->delay = 0;
    if (channel->stored || !(span > 0))
        return;
    for (int i = 0; i < patterns->count; i++)
        if (patterns->items[i].shape == PATTERN_LATE)
            channel->delay = fmax(channel->delay, patterns->items[i].excess / span);
    for (int i = patterns->count - 1; i >= 0; i--) {
        const struct pattern *pattern = &patterns->items[i];
        const struct ids *members = pattern->members.count ? &pattern->members : &pattern->to;
        double least =
            fmax(SMALL_ELSEWHERE * delay_elsewhere(model, channel, members->items[0]),
                 pattern->shape == PATTERN_EARLY ? SMALL_HEAD_START * channel->delay : 0);
        if (pattern->excess / span < least)
            patterns_remove(patterns, i);
    }
}

static void judge_matrix(struct inquiry *inquiry, struct channel *channel)
{
    struct memory *memory = inquiry->memory;
    struct baseline *baseline = &memory->baseline;
    const struct window *window = &channel->window;
    struct matrix inverse =
        channel->unit->is_bandwidth ? inverted(&window->matrix) : (struct matrix){0};
    const struct matrix *waits = inverse.size ? &inverse : &window->matrix;
    struct patterns patterns = {0}, boundaries = {0};
    struct fit fit;
    place_members(inquiry->model, channel, waits);
    /* A live channel's first window may lack rows. */
    struct rack_survey survey = {waits, .is_early = memory->windows++ < (channel->stored ? 1 : 2)};
    racks_judge(&memory->racks, channel, survey, &boundaries, &inquiry->notes);
    find_by_fit(&(struct waits){waits->size, .rows = waits->rows}, &channel->topology, &PLAIN, &fit,
                &patterns);
    add_boundaries(&patterns, &boundaries);
    matrix_free(&inverse);

    for (int path = 0; path < PATH_BETWEEN_RACKS; path++)
        channel->usual[path] = fmin(fit.level[path], 1.5 * fit.unit);
    channel->noticeable =
        window->waiting
            ? fmax(fit.unit, MATTERS * (double)window->span / channel->unit->nanoseconds)
            : fit.unit;
    baseline->scale = channel->benchmark ? 0 : fit.unit;
    /* A large file of one window should not pay for a baseline. */
    if (baseline->scale > 0 && (channel->window_count > 1 || channel->size <= 256))
        find_changes(baseline, channel, &patterns);
    if (fit.sparse && window->waiting) {
        struct patterns late = {0};
        find_late_ranks(channel, &memory->habits, &late);
        add_unexplained(&patterns, &late);
    }
    drop_overshadowed(inquiry->model, channel, &patterns);
    report_patterns(inquiry, channel, &patterns);
    if (baseline->rows && baseline->scale > 0)
        baseline_learn(baseline, &patterns);
    patterns_free(&patterns);
}

static bool takes(const struct model *model, const struct channel *channel)
{
    (void)model;
    return channel->job && !channel->is_digest && channel_cells_compare(channel) &&
           channel->window.matrix.size;
}

static void forget(void *own)
{
    struct memory *memory = own;
    baseline_free(&memory->baseline);
    racks_free(&memory->racks);
    free(memory->habits);
}

const struct rule matrix_rule = {.takes = takes,
                                 .judge_window = judge_matrix,
                                 .memory_size = sizeof(struct memory),
                                 .forget = forget};
