#include "analysis/diagnosis/diagnose.h"

#include "analysis/diagnosis/rules/rules.h"
#include "analysis/model/intake/mesh.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"

/* Against the rest of its own window a fault must be large. Against the past it can be small. */
static const struct thresholds PLAIN = {.rank = 0.75, .host_pair = 1.2, .link = 1.7};
static const struct thresholds CHANGE = {.rank = 0.11, .host_pair = 0.16, .link = 0.16};

/* Shares of the step: below these a finding does not start, does not go on, or starts slowly. */
static const double MATTERS = 0.03, STILL_MATTERS = 0.02, URGENT = 0.15;

static void find_in(const struct matrix *waits, const struct topology *topology,
                    const struct thresholds *thresholds, struct fit *fit, struct suspects *suspects)
{
    if (fit_matrix(fit, waits, topology, thresholds)) {
        find_slow_ranks(fit, suspects);
        find_slow_links(fit, suspects);
    }
    fit_free(fit);
}

static bool is_explained(const struct suspects *known, const struct suspect *suspect)
{
    for (const struct suspect *other = known->items; other && other < known->items + known->count;
         other++) {
        const struct ids *sets[] = {&suspect->members, &suspect->from, &suspect->to};
        for (size_t i = 0; i < COUNT_OF(sets); i++)
            if (ids_overlap(sets[i], &other->members) || ids_overlap(sets[i], &other->from) ||
                ids_overlap(sets[i], &other->to))
                return true;
        /* A large fault shifts everyone's timing a little. */
        if (suspect->excess < 0.1 * other->excess)
            return true;
    }
    return false;
}

static void add_unexplained(struct suspects *suspects, struct suspects *more)
{
    for (int i = more->count - 1; i >= 0; i--)
        if (is_explained(suspects, &more->items[i]))
            suspects_remove(more, i);
    for (int i = 0; i < more->count; i++)
        suspects_add(suspects, more->items[i]);
    free(more->items);
}

static void find_changes(struct channel *channel, struct suspects *suspects)
{
    const struct matrix *change = baseline_change(channel);
    struct suspects changes = {0};
    struct thresholds thresholds = CHANGE;
    thresholds.earlier = channel->baseline.noise;
    struct fit fit = {0};
    if (change)
        find_in(change, &channel->topology, &thresholds, &fit, &changes);
    if (fit.noise.windows)
        channel->baseline.noise = fit.noise;

    for (int i = 0; i < changes.count; i++)
        changes.items[i].is_change = true;
    add_unexplained(suspects, &changes);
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
}

static void examine_matrix(const struct model *model, struct channel *channel,
                           struct suspects *suspects)
{
    struct window *window = &channel->window;
    struct matrix inverse =
        channel->unit->is_bandwidth ? inverted(&window->matrix) : (struct matrix){0};
    const struct matrix *waits = inverse.size ? &inverse : &window->matrix;
    place_members(model, channel, waits);
    struct fit fit;
    find_in(waits, &channel->topology, &PLAIN, &fit, suspects);
    matrix_free(&inverse);

    for (int path = 0; path < PATH_CLASSES; path++)
        channel->usual[path] = fmin(fit.level[path], 1.5 * fit.unit);
    channel->noticeable = fit.unit;
    if (window->waiting)
        channel->noticeable =
            fmax(fit.unit, MATTERS * (double)window->span / channel->unit->nanoseconds);
    if (channel->benchmark)
        return;
    window->scale = fit.unit;
    /* A large file of one window should not pay for a baseline. */
    if (window->scale > 0 && (channel->window_count > 1 || channel->size <= 256))
        find_changes(channel, suspects);
    if (fit.sparse && window->waiting) {
        struct suspects late = {0};
        find_late_ranks(channel, &late);
        add_unexplained(suspects, &late);
    }
}

static void examine(const struct model *model, struct channel *channel, struct suspects *suspects)
{
    if (channel->basis == BASIS_MEASURED && !(channel->traits & TRAIT_POINT_TO_POINT)) {
        examine_matrix(model, channel, suspects);
        return;
    }
    for (int path = 0; path < PATH_CLASSES; path++)
        channel->usual[path] = 0;
    channel->noticeable = NAN;
    if (channel->window.waiting)
        find_late_ranks(channel, suspects);
}

/* A file's window sums up many steps. A live one is short, and one stall can fill it. */
static int windows_to_start(const struct channel *channel, const struct suspect *suspect,
                            double share)
{
    if (share < MATTERS)
        return 0;
    /* A long history gives chance many tries at a faint change. */
    if (channel->stored && suspect->is_change && channel->window_count > 32 &&
        suspect->strength < 2)
        return 4;
    if (channel->stored)
        return suspect->strength > 1.3 || channel->window_count == 1 ? 1 : 2;
    /* A change is a median of three windows, so two odd ones make it show twice. */
    return share >= URGENT && !suspect->is_change ? 2 + (channel->window_count > 2) : 4;
}

static void diagnose_robustly(const struct model *model, struct channel *channel)
{
    struct suspects suspects = {0};
    examine(model, channel, &suspects);
    excuse_victims(model, channel, &suspects);
    suspects_rank(&suspects);
    struct sighting *sightings = NEW(struct sighting, (size_t)suspects.count);
    int count = 0;
    for (int i = 0; i < suspects.count;) {
        struct finding finding = explain_suspect(channel, &suspects.items[i]);
        if (finding.share < STILL_MATTERS || channel->overview) {
            finding_free(&finding);
            suspects_remove(&suspects, i);
            continue;
        }
        int windows = windows_to_start(channel, &suspects.items[i++], finding.share);
        sightings[count++] = (struct sighting){finding, windows};
    }
    if (channel->baseline.rows && channel->window.scale > 0)
        baseline_learn(channel, &suspects);
    tracks_update(&channel->tracks, sightings, count, channel->window.end, channel->stored ? 2 : 3);
    free(sightings);
    suspects_free(&suspects);
}

static void follow(struct channel *channel, struct findings *found, int64_t end, int to_start,
                   int to_end)
{
    struct sighting *sightings = NEW(struct sighting, (size_t)found->count);
    for (int i = 0; i < found->count; i++)
        sightings[i] = (struct sighting){found->items[i], to_start};
    tracks_update(&channel->tracks, sightings, found->count, end, to_end);
    free(sightings);
    found->count = 0;
    findings_free(found);
}

void diagnose_adopt(struct channel *channel, struct findings *found, int64_t end)
{
    follow(channel, found, end, 1, 1);
}

void diagnose_channel(struct model *model, struct channel *channel)
{
    struct findings found = {0};
    int64_t end = channel->window.end;
    channel->due = false;
    if (channel->basis == BASIS_PING) {
        find_slow_paths(model, channel, &found);
        follow(channel, &found, end, 2, 3);
    } else if (model->settings.method == METHOD_DEEPXTRACE) {
        struct suspects unused = {0};
        examine(model, channel, &unused); /* for the heatmap's scale */
        suspects_free(&unused);
        if (!channel->overview && channel->size <= LIMIT_MEASURED_MEMBERS)
            find_as_deepxtrace(&model->settings.deepxtrace, channel, &found);
        diagnose_adopt(channel, &found, end);
    } else {
        diagnose_robustly(model, channel);
    }
}

static struct channel *next_due(const struct model *model)
{
    for (int j = 0; j < model->job_count; j++)
        for (int c = 0; c < model->jobs[j]->channel_count; c++)
            if (model->jobs[j]->channels[c]->due)
                return model->jobs[j]->channels[c];
    for (int n = 0; n < model->network_count; n++)
        if (model->networks[n]->channel->due)
            return model->networks[n]->channel;
    return NULL;
}

bool diagnose_step(struct model *model)
{
    struct channel *channel = next_due(model);
    if (channel)
        diagnose_channel(model, channel);
    else
        diagnose_conclude(model);
    return channel != NULL;
}
