#include "analysis/rules/method/fit.h"

#include <string.h>

#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum {
    EXACT_UP_TO = 128, /* members on one side of a row; above it, a sample */
    SAMPLE_PER_ROW = 16,
    LEVEL_SAMPLE = 4096,
    READ_TOGETHER = 1024,
    REFITS = 3,
    POOLED_WINDOWS = 12,
};
static const double EFFECT_SPREADS = 4.2;
/* Healthy directions between two hosts have been seen to differ by a little over twofold. */
static const double DIRECTION_MARGIN = 1.15;

struct sample {
    int member[LINE_KINDS]; /* its column and its row */
    enum path_class path;
    double value;
};

struct work {
    struct fit *fit;
    int size;
    struct sample *samples;
    int sample_count, read_count;
    int *order[LINE_KINDS]; /* the samples by member and side... */
    int *start[LINE_KINDS]; /* ...and where each member's side begins */
    bool *masked;
    double *scratch;
};

static enum side side_of(enum path_class path)
{
    return path == PATH_INSIDE ? SIDE_INSIDE : SIDE_ACROSS;
}

/* A prime, so that it does not fall into step with the hosts. */
static int stride_for(double cells)
{
    if (cells <= EXACT_UP_TO)
        return 1;
    for (int stride = (int)(cells / SAMPLE_PER_ROW) | 1;; stride += 2) {
        int factor = 3;
        while (factor * factor <= stride && stride % factor)
            factor += 2;
        if (factor * factor > stride)
            return stride;
    }
}

/* Counts the cells with traffic in some rows, to learn the shape and how thinly to sample. */
static double survey(struct fit *fit)
{
    const struct topology *topology = fit->topology;
    int size = topology->size, step = stride_for(size);
    int *columns = NEW(int, (size_t)size);
    double rows = 0, cells[SIDES] = {0}, possible_inside = 0;
    for (int i = 0; i < size; i++) {
        if (!waits_has_row(fit->waits, i) || (i % step && rows > 0))
            continue;
        rows++;
        possible_inside += topology->members[topology->host_of[i]].count - 1;
        int count = waits_find_above(fit->waits, i, 0, columns), inside = 0, across = 0;
        for (int k = 0; k < count; k++) {
            inside += columns[k] != i && topology->host_of[i] == topology->host_of[columns[k]];
            across += topology->host_of[i] != topology->host_of[columns[k]];
        }
        cells[SIDE_INSIDE] += inside;
        cells[SIDE_ACROSS] += across;
    }
    free(columns);
    double partners = rows * (topology->host_count - 1);
    fit->layered = possible_inside >= 2 * rows && cells[SIDE_INSIDE] >= 0.8 * possible_inside &&
                   cells[SIDE_ACROSS] > 0.5 * partners && cells[SIDE_ACROSS] <= partners;
    fit->sparse =
        !fit->layered && cells[SIDE_INSIDE] + cells[SIDE_ACROSS] < 0.5 * rows * (size - 1);
    return rows > 0 ? cells[SIDE_ACROSS] / rows : 0;
}

static inline void choose_cell(struct work *work, int row, int column, enum side side)
{
    enum path_class path = topology_class(work->fit->topology, row, column);
    if (row != column && side_of(path) == side)
        work->samples[work->sample_count++] = (struct sample){{column, row}, path, 0};
}

/* In a loop of its own, where many cache misses can be under way at once. */
static void read_cells(struct work *work)
{
    struct sample *samples = work->samples;
    const struct waits waits = *work->fit->waits;
    int count = work->sample_count, kept = work->read_count;
    for (int s = kept; s < count; s++)
        samples[s].value =
            waits_cell(&waits, samples[s].member[LINE_ROW], samples[s].member[LINE_COLUMN]);
    for (int s = kept; s < count; s++)
        if (samples[s].value > 0)
            samples[kept++] = samples[s];
    work->sample_count = work->read_count = kept;
}

static void take_samples(struct work *work)
{
    const struct topology *topology = work->fit->topology;
    int across = stride_for(survey(work->fit));
    size_t room = 0;
    for (int i = 0; i < work->size; i++) {
        if (!waits_has_row(work->fit->waits, i))
            continue;
        const struct ids *neighbours = &topology->members[topology->host_of[i]];
        int inside = work->fit->sparse ? 1 : stride_for(neighbours->count);
        size_t most = (size_t)work->sample_count +
                      (size_t)(neighbours->count / inside + work->size / across + 2);
        if (most > room)
            work->samples = reallocate(
                work->samples, room = MAX(2 * most, 2 * SAMPLE_PER_ROW * (size_t)work->size),
                sizeof *work->samples);
        for (int k = i % inside; k < neighbours->count; k += inside)
            choose_cell(work, i, neighbours->items[k], SIDE_INSIDE);
        for (int j = i % across; topology->host_count > 1 && j < work->size; j += across)
            choose_cell(work, i, j, SIDE_ACROSS);
        if (work->sample_count - work->read_count > READ_TOGETHER)
            read_cells(work);
    }
    read_cells(work);
}

static void index_samples(struct work *work, enum line line)
{
    size_t groups = (size_t)work->size * SIDES;
    int *start = work->start[line] = NEW(int, groups + 2);
    int *order = work->order[line] = NEW(int, (size_t)work->sample_count);
    const struct sample *samples = work->samples;
    for (int s = 0; s < work->sample_count; s++)
        start[samples[s].member[line] * SIDES + (int)side_of(samples[s].path) + 2]++;
    for (size_t g = 2; g < groups + 2; g++)
        start[g] += start[g - 1];
    for (int s = 0; s < work->sample_count; s++)
        order[start[samples[s].member[line] * SIDES + (int)side_of(samples[s].path) + 1]++] = s;
}

static bool is_masked(const struct work *work, const struct sample *sample)
{
    return work->masked[sample->member[LINE_ROW]] || work->masked[sample->member[LINE_COLUMN]];
}

static int thinning(const struct work *work)
{
    return work->size <= EXACT_UP_TO
               ? 1
               : stride_for(SAMPLE_PER_ROW * work->sample_count / (double)LEVEL_SAMPLE);
}

enum path_class fit_slow_direction(const struct fit *fit)
{
    double forth = fit->level[PATH_ACROSS], back = fit->level[PATH_BACK];
    double unit = fmax(fmin(forth, back), fit->level[PATH_INSIDE]);
    if (!(fabs(forth - back) > DIRECTION_MARGIN * fit->thresholds.host_pair * unit))
        return PATH_INSIDE;
    return forth > back ? PATH_ACROSS : PATH_BACK;
}

double fit_reach(const struct fit *fit, enum path_class path)
{
    return path < PATH_BETWEEN_RACKS ? 1 : fmax(1, fit->level[path] / fit->unit);
}

/* Of the kinds of path from `first` to `last`. */
static double median_level(struct work *work, int first, int last, double otherwise)
{
    size_t count = 0;
    for (int s = 0, step = thinning(work); s < work->sample_count; s += step) {
        const struct sample *sample = &work->samples[s];
        if ((int)sample->path >= first && (int)sample->path <= last && !is_masked(work, sample))
            work->scratch[count++] = sample->value;
    }
    return count ? stats_lower_median(work->scratch, count) : otherwise;
}

static void fit_levels(struct work *work)
{
    struct fit *fit = work->fit;
    bool has_racks = fit->topology->rack_count;
    for (int path = 0; path < (has_racks ? PATH_CLASSES : PATH_BETWEEN_RACKS); path++)
        if (path != PATH_BACK || fit->topology->host_count == 2)
            fit->level[path] = median_level(work, path, path, fit->level[path]);
    double inside = fit->level[PATH_INSIDE];
    double slower = fmax(fit->level[PATH_ACROSS], fit->level[PATH_BACK]);
    double faster = fmin(fit->level[PATH_ACROSS], fit->level[PATH_BACK]);
    /* A late host leaves no healthy direction, so its unit is a guess from the other levels. */
    double across = fit_slow_direction(fit) == PATH_INSIDE
                        ? (slower + faster) / 2
                        : fmax(faster, fmin(slower / 2.5, 16 * inside));
    fit->unit =
        fmax(inside, has_racks ? median_level(work, PATH_ACROSS, PATH_CLASSES, across) : across);
}

/* Writes how far a member's cells on one side lie above their level, `stride` apart. */
static int gather_excesses(const struct work *work, enum line line, int group, double *out,
                           ptrdiff_t stride)
{
    const int *first = work->order[line] + work->start[line][group],
              *end = work->order[line] + work->start[line][group + 1];
    int count = 0;
    /* Where every peer is a suspect, they are all the evidence there is. */
    for (int pass = 0; pass < 2 && !count; pass++) {
        for (const int *index = first; index < end; index++) {
            const struct sample *sample = &work->samples[*index];
            double excess = out[count * stride] = sample->value - work->fit->level[sample->path];
            count += (pass | !work->masked[sample->member[!line]]) & !isnan(excess);
        }
    }
    return count;
}

/* For as many members from `first` as there are lanes. */
static void find_effects(struct work *work, enum line line, enum side side, int first)
{
    struct effect *effects = work->fit->effects[line][side] + first;
    int members = MIN(STATS_LANES, work->size - first);
    struct lanes lanes;
    memset(lanes.counts, 0, sizeof lanes.counts);
    for (int lane = 0; lane < members; lane++) {
        int group = (first + lane) * SIDES + (int)side;
        int cells = work->start[line][group + 1] - work->start[line][group], count = 0;
        if (cells <= STATS_LANE_LENGTH)
            lanes.counts[lane] =
                gather_excesses(work, line, group, lanes.values + lane, STATS_LANES);
        else
            count = gather_excesses(work, line, group, work->scratch, 1);
        effects[lane] =
            (struct effect){count ? stats_lower_median(work->scratch, (size_t)count) : 0, cells};
    }
    double medians[STATS_LANES];
    stats_lower_medians(&lanes, medians);
    for (int lane = 0; lane < members; lane++)
        if (lanes.counts[lane])
            effects[lane].excess = medians[lane];
}

const struct effect *fit_main_effect(const struct fit *fit, enum line line, int member)
{
    const struct effect *across = &fit->effects[line][SIDE_ACROSS][member];
    const struct effect *inside = &fit->effects[line][SIDE_INSIDE][member];
    if (across->cells >= 2 || !inside->cells)
        return across;
    /* One cell across is no median, but it must agree: otherwise a relay would be blamed. */
    return across->cells && across->excess < inside->excess ? across : inside;
}

static double pooled(const struct fit *fit, double earlier, double spread)
{
    int weight = fit->thresholds.earlier.windows;
    return (weight * earlier + spread / fit->unit) / (weight + 1);
}

static void fit_effects(struct work *work, enum line line)
{
    struct fit *fit = work->fit;
    for (int member = 0; member < work->size; member += STATS_LANES)
        for (enum side side = SIDE_INSIDE; side < SIDES; side++)
            find_effects(work, line, side, member);
    size_t count = 0;
    double largest = 0;
    for (int member = 0; member < work->size; member++) {
        const struct effect *effect = fit_main_effect(fit, line, member);
        largest = MAX(largest, effect->excess);
        if (effect->cells && !work->masked[member])
            work->scratch[count++] = effect->excess;
    }
    double spread = count >= 6 ? stats_spread(work->scratch, count) : 0;
    fit->noise.of_effects[line] = pooled(fit, fit->thresholds.earlier.of_effects[line], spread);
    double noise = EFFECT_SPREADS * fit->noise.of_effects[line] * fit->unit;
    fit->least_effect[line] = fmax(fmax(fit->thresholds.rank * fit->unit, noise), 0.01 * largest);
}

/* Masks the members that stand out in the lines fitted so far. Returns whether that changed. */
static bool mask_suspects(struct work *work, enum line last)
{
    bool changed = false;
    for (int member = 0; member < work->size; member++) {
        bool masked = false;
        for (enum line line = LINE_COLUMN; line <= last; line++)
            masked |=
                fit_main_effect(work->fit, line, member)->excess > work->fit->least_effect[line];
        changed |= masked != work->masked[member];
        work->masked[member] = masked;
    }
    return changed;
}

static double expected_of(const struct fit *fit, int row, int column, enum path_class path)
{
    const struct effect *down = &fit->effects[LINE_COLUMN][side_of(path)][column];
    const struct effect *along = &fit->effects[LINE_ROW][side_of(path)][row];
    double expected = fit->level[path] + (down->cells > 1 ? down->excess : 0) +
                      (along->cells > 1 ? along->excess : 0);
    return expected > 0 ? expected : 0;
}

double fit_residual(const struct fit *fit, int row, int column)
{
    return waits_cell(fit->waits, row, column) -
           expected_of(fit, row, column, topology_class(fit->topology, row, column));
}

static void fit_spreads(struct work *work)
{
    struct fit *fit = work->fit;
    int step = thinning(work);
    for (enum side side = SIDE_INSIDE; side < SIDES; side++) {
        size_t count = 0;
        for (int s = 0; s < work->sample_count; s += step) {
            const struct sample *sample = &work->samples[s];
            if (side_of(sample->path) != side || is_masked(work, sample))
                continue;
            double residual =
                sample->value - expected_of(fit, sample->member[LINE_ROW],
                                            sample->member[LINE_COLUMN], sample->path);
            if (!isnan(residual))
                work->scratch[count++] = residual;
        }
        fit->noise.of_cells[side] = pooled(fit, fit->thresholds.earlier.of_cells[side],
                                           count ? stats_spread(work->scratch, count) : 0);
        fit->spread[side] = fit->noise.of_cells[side] * fit->unit;
    }
    fit->noise.windows = MIN(fit->thresholds.earlier.windows + 1, POOLED_WINDOWS);
}

/* A late rank's own row is cold, which drags the levels down: so its column is masked first. */
static void refit(struct work *work)
{
    fit_levels(work);
    fit_effects(work, LINE_COLUMN);
    bool has_changed = mask_suspects(work, LINE_COLUMN);
    if (has_changed)
        fit_levels(work);
    for (int round = 0; round < REFITS; round++) {
        fit_effects(work, LINE_ROW);
        if (has_changed)
            fit_effects(work, LINE_COLUMN);
        if (round == REFITS - 1 || !(has_changed = mask_suspects(work, LINE_ROW)))
            break;
        fit_levels(work);
    }
    fit_spreads(work);
}

bool fit_matrix(struct fit *fit, const struct waits *waits, const struct topology *topology,
                const struct thresholds *thresholds)
{
    *fit = (struct fit){waits, topology, *thresholds, .unit = NAN};
    for (int path = 0; path < PATH_CLASSES; path++)
        fit->level[path] = NAN;
    struct work work = {.fit = fit, .size = waits->size};
    take_samples(&work);
    if (!work.sample_count) {
        free(work.samples);
        return false;
    }
    work.masked = NEW(bool, (size_t)work.size);
    work.scratch = NEW(double, (size_t)MAX(work.sample_count, work.size));
    for (enum line line = LINE_COLUMN; line < LINE_KINDS; line++) {
        index_samples(&work, line);
        for (int side = 0; side < SIDES; side++)
            fit->effects[line][side] = NEW(struct effect, (size_t)work.size);
    }
    refit(&work);
    for (enum line line = LINE_COLUMN; line < LINE_KINDS; line++) {
        free(work.order[line]);
        free(work.start[line]);
    }
    free(work.scratch);
    free(work.masked);
    free(work.samples);
    return fit->unit > 0;
}

void fit_free(struct fit *fit)
{
    for (int line = 0; line < LINE_KINDS; line++)
        for (int side = 0; side < SIDES; side++)
            free(fit->effects[line][side]);
}
