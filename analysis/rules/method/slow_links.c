/*
 * A cell that stays hot once the row and column effects are removed is a slow link, and a block
 * of them between two hosts is one slow path. This is the only search that reads every cell, so
 * its inner loop is a single comparison.
 */
#include "analysis/rules/method/fit.h"

#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { MOST_LINKS = 512, BLOCK_SAMPLE = 1024 };
static const double LINK_SPREADS = 6, BLOCK_SPREADS = 2;

struct hot_cell {
    int row, column;
    double residual, least;
};

struct scan {
    const struct fit *fit;
    struct patterns *patterns;
    double *blamed[LINE_KINDS]; /* the excess that rank findings put on each column and row */
    double warm;                /* a residual that counts towards a hot block */
    int *warm_cells;            /* for each sending host, into the receiving host at hand */
    int *columns;               /* those of the row at hand that are worth a look */
    struct hot_cell *cells;
    int cell_count;
};

static void note_blame(struct scan *scan)
{
    for (enum line line = LINE_COLUMN; line < LINE_KINDS; line++)
        scan->blamed[line] = NEW(double, (size_t)scan->fit->waits->size);
    for (int s = 0; s < scan->patterns->count; s++) {
        const struct pattern *pattern = &scan->patterns->items[s];
        for (int k = 0; k < pattern->members.count; k++) {
            if (pattern->shape != PATTERN_EARLY)
                scan->blamed[LINE_COLUMN][pattern->members.items[k]] = pattern->excess;
            if (pattern->shape != PATTERN_LATE)
                scan->blamed[LINE_ROW][pattern->members.items[k]] = pattern->excess;
        }
    }
}

/* A cell's noise grows with what it is expected to hold. */
static double margin_for(const struct scan *scan, int row, int column, double residual)
{
    double expected = waits_cell(scan->fit->waits, row, column) - residual;
    double blamed = scan->blamed[LINE_COLUMN][column] + scan->blamed[LINE_ROW][row];
    /* A layered rank's one cell to a host may be all that says how late it is. */
    return fmax((scan->fit->layered ? 4 : 1.5) * blamed, 0.5 * (expected - scan->fit->unit));
}

static void keep_cell(struct scan *scan, struct hot_cell cell)
{
    if (scan->cell_count < MOST_LINKS) {
        PUSH(scan->cells, scan->cell_count, cell);
        return;
    }
    struct hot_cell *weakest = scan->cells;
    for (struct hot_cell *other = scan->cells; other < scan->cells + MOST_LINKS; other++)
        if (other->residual < weakest->residual)
            weakest = other;
    if (cell.residual > weakest->residual)
        *weakest = cell;
}

static double least_link(const struct fit *fit, enum side side)
{
    return MAX(fit->thresholds.link * fit->unit, LINK_SPREADS * fit->spread[side]);
}

static void examine(struct scan *scan, int row, int column)
{
    const struct fit *fit = scan->fit;
    enum path_class path = topology_class(fit->topology, row, column);
    double residual = fmin(fit_residual(fit, row, column),
                           waits_cell(fit->waits, row, column) - fit->level[path]);
    if (row == column || !(residual > margin_for(scan, row, column, residual)))
        return;
    if (path != PATH_INSIDE && residual > scan->warm * fit_reach(fit, path))
        scan->warm_cells[fit->topology->host_of[column]]++;
    double least =
        least_link(fit, path == PATH_INSIDE ? SIDE_INSIDE : SIDE_ACROSS) * fit_reach(fit, path);
    if (residual > least)
        keep_cell(scan, (struct hot_cell){row, column, residual, least});
}

static void scan_row(struct scan *scan, int row, double least_across)
{
    const struct fit *fit = scan->fit;
    const struct topology *topology = fit->topology;
    const struct ids *neighbours = &topology->members[topology->host_of[row]];
    double inside = fit->level[PATH_INSIDE] + fit->thresholds.link * fit->unit;
    for (int k = 0; k < neighbours->count; k++)
        if (waits_cell(fit->waits, row, neighbours->items[k]) > inside)
            examine(scan, row, neighbours->items[k]);
    double across = fmin(fit->level[PATH_ACROSS], fit->level[PATH_BACK]) + least_across;
    int count =
        topology->host_count > 1 ? waits_find_above(fit->waits, row, across, scan->columns) : 0;
    for (int k = 0; k < count; k++)
        if (topology->host_of[scan->columns[k]] != topology->host_of[row])
            examine(scan, row, scan->columns[k]);
}

static void drop_cells_between(struct scan *scan, int receiver, int sender)
{
    const int *host_of = scan->fit->topology->host_of;
    for (int c = scan->cell_count - 1; c >= 0; c--)
        if (host_of[scan->cells[c].row] == receiver && host_of[scan->cells[c].column] == sender)
            scan->cells[c] = scan->cells[--scan->cell_count];
}

static void judge_block(struct scan *scan, int receiver, int sender)
{
    const struct fit *fit = scan->fit;
    const struct ids *to = &fit->topology->members[receiver],
                     *from = &fit->topology->members[sender];
    enum path_class path = topology_class(fit->topology, to->items[0], from->items[0]);
    double excesses[BLOCK_SAMPLE];
    size_t count = 0;
    for (int k = 0; k < to->count * from->count && count < BLOCK_SAMPLE; k++) {
        int row = to->items[k % to->count], column = from->items[(k / to->count + k) % from->count];
        double value = waits_at(fit->waits, row, column);
        if (value > 0 && scan->blamed[LINE_COLUMN][column] == 0 && scan->blamed[LINE_ROW][row] == 0)
            excesses[count++] = value - fit->level[path];
    }
    double least = fmax(fit->thresholds.host_pair * fit->unit, scan->warm) * fit_reach(fit, path);
    double excess = stats_lower_median(excesses, count);
    if (count < 2 || !(excess > least))
        return;
    struct pattern pattern = {PATTERN_LINK, .usual = fit->level[path], .excess = excess,
                              .strength = excess / least};
    ids_add_all(&pattern.from, from);
    ids_add_all(&pattern.to, to);
    patterns_add(scan->patterns, pattern);
    drop_cells_between(scan, receiver, sender);
}

static void scan_host(struct scan *scan, int host)
{
    const struct topology *topology = scan->fit->topology;
    const struct ids *members = &topology->members[host];
    const struct fit *fit = scan->fit;
    /* In a large dense matrix, two rows of a host are enough to point at its warm blocks. */
    bool is_dense = !fit->sparse && !fit->layered;
    int surveyed = 0, enough = is_dense && topology->size > 128 ? 2 : members->count;
    for (int k = 0; k < members->count; k++) {
        int row = members->items[k];
        if (!waits_has_row(fit->waits, row))
            continue;
        bool surveys = surveyed < enough && scan->blamed[LINE_ROW][row] == 0;
        scan_row(scan, row, surveys ? scan->warm : least_link(fit, SIDE_ACROSS));
        surveyed += surveys;
    }
    for (int sender = 0; sender < topology->host_count; sender++) {
        int cells = is_dense ? surveyed * topology->members[sender].count : 0;
        if (scan->warm_cells[sender] >= MAX(2, cells / 3) && topology->host_count > 2 &&
            scan->patterns->count < MOST_LINKS)
            judge_block(scan, host, sender);
        scan->warm_cells[sender] = 0;
    }
}

/* A sender that itself waits on a slow link only passes the delay on. */
static bool is_passed_on(const struct scan *scan, const struct hot_cell *cell)
{
    for (const struct hot_cell *other = scan->cells; other < scan->cells + scan->cell_count;
         other++)
        if (other->row == cell->column && other->column != cell->row &&
            other->residual > cell->residual / 2)
            return true;
    return false;
}

static void add_links(struct scan *scan)
{
    const struct fit *fit = scan->fit;
    bool chained = fit->sparse || fit->layered, explained = fit->sparse && scan->patterns->count;
    for (const struct hot_cell *cell = scan->cells; cell < scan->cells + scan->cell_count; cell++) {
        if (chained && is_passed_on(scan, cell))
            continue;
        bool waits_for_culprit = false;
        for (int j = 0; explained && j < fit->waits->size; j++)
            waits_for_culprit |=
                waits_at(fit->waits, cell->column, j) > 0 && scan->blamed[LINE_COLUMN][j] > 0;
        if (waits_for_culprit)
            continue;
        double usual = fit->level[topology_class(fit->topology, cell->row, cell->column)];
        struct pattern pattern = {PATTERN_LINK, .usual = usual, .excess = cell->residual,
                                  .strength = cell->residual / cell->least};
        ids_add(&pattern.from, cell->column);
        ids_add(&pattern.to, cell->row);
        patterns_add(scan->patterns, pattern);
    }
}

/* Joins `b` into `a` where one finding can name both exactly, and they are of a size. */
static bool join(struct pattern *a, const struct pattern *b, bool reverse)
{
    if (a->shape != PATTERN_LINK || b->shape != PATTERN_LINK ||
        fmax(a->excess, b->excess) > 4 * fmin(a->excess, b->excess))
        return false;
    if (reverse && ids_equal(&a->from, &b->to) && ids_equal(&a->to, &b->from))
        a->both_ways = true;
    else if (!reverse && ids_equal(&a->from, &b->from))
        ids_add_all(&a->to, &b->to);
    else if (!reverse && ids_equal(&a->to, &b->to))
        ids_add_all(&a->from, &b->from);
    else
        return false;
    a->strength = fmax(a->strength, b->strength);
    return true;
}

static void join_links(struct patterns *patterns, bool reverse)
{
    for (int a = 0; a < patterns->count; a++)
        for (int b = patterns->count - 1; b > a; b--)
            if (join(&patterns->items[a], &patterns->items[b], reverse))
                patterns_remove(patterns, b);
}

void find_slow_links(const struct fit *fit, struct patterns *patterns)
{
    if (fit->waits->size == 2)
        return;
    struct scan scan = {fit, patterns, .warm_cells = NEW(int, (size_t)fit->topology->host_count)};
    scan.warm =
        fmax(0.7 * fit->thresholds.host_pair * fit->unit, BLOCK_SPREADS * fit->spread[SIDE_ACROSS]);
    scan.columns = NEW(int, (size_t)fit->waits->size);
    note_blame(&scan);
    for (int host = 0; host < fit->topology->host_count; host++)
        scan_host(&scan, host);
    add_links(&scan);
    join_links(patterns, false);
    join_links(patterns, true);
    free(scan.blamed[LINE_COLUMN]);
    free(scan.blamed[LINE_ROW]);
    free(scan.warm_cells);
    free(scan.columns);
    free(scan.cells);
}
