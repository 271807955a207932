#include "tui/widgets/rank_lanes.h"

#include "probes/common/memory.h"
#include "tui/widgets/widgets.h"

enum { MOST_READS = 8192, MOST_BYTES = 8 << 20, NUMBER_WIDTH = 7, BORDERS = 2 };

struct lanes {
    const struct job *job;
    struct time_axis axis;
    struct ids ranks;  /* those that pass the filter */
    int block, rows;   /* the former is the ranks in a row */
    uint8_t *cells;    /* row by row, as in SERIES_HEAT */
    uint8_t *worst_of; /* for each rank, over all the time in sight */
};

static uint8_t worse(uint8_t a, uint8_t b)
{
    return (uint8_t)(((a | b) & HEAT_IS_NAMED) | MAX(a & ~HEAT_IS_NAMED, b & ~HEAT_IS_NAMED));
}

static void add_moment(struct lanes *lanes, struct moment_source moment, int column, uint8_t *heats)
{
    struct series_entry block = series_find(moment, SERIES_HEAT, lanes->job->id);
    size_t length = MIN(block.length, (size_t)lanes->job->rank_count);
    if (!length || !moment.read(moment.source, block.offset, heats, length))
        return;
    for (int i = 0; i < lanes->ranks.count && (size_t)lanes->ranks.items[i] < length; i++) {
        int rank = lanes->ranks.items[i];
        uint8_t *cell = &lanes->cells[i / lanes->block * lanes->axis.columns + column];
        *cell = worse(*cell, heats[rank]);
        lanes->worst_of[rank] = worse(lanes->worst_of[rank], heats[rank]);
    }
}

static void gather(struct lanes *lanes, const struct history *history)
{
    struct time_axis axis = lanes->axis;
    size_t size = (size_t)lanes->job->rank_count;
    uint8_t *heats = NEW(uint8_t, size);
    lanes->cells = NEW(uint8_t, (size_t)lanes->rows * (size_t)axis.columns);
    lanes->worst_of = NEW(uint8_t, size);
    /* Far out, it looks only at some of a column's moments, to stay quick. */
    int64_t every = 1 + axis.span / (int64_t)MIN(MOST_READS, MOST_BYTES / size);
    for (int column = 0; column < axis.columns; column++) {
        int64_t first = axis_moment(axis, column),
                end = MAX(axis_moment(axis, column + 1), first + 1);
        bool repeats = column && first == axis_moment(axis, column - 1);
        for (uint8_t *cell = lanes->cells + column;
             repeats && cell < lanes->cells + (ptrdiff_t)lanes->rows * axis.columns;
             cell += axis.columns)
            *cell = cell[-1];
        for (int64_t number = first; !repeats && number < end; number += every)
            add_moment(lanes, history_source(history, number), column, heats);
    }
    free(heats);
}

static int worst_rank_in(const struct lanes *lanes, int row)
{
    int worst = lanes->ranks.items[row * lanes->block];
    for (int i = row * lanes->block; i < MIN((row + 1) * lanes->block, lanes->ranks.count); i++)
        if (lanes->worst_of[lanes->ranks.items[i]] > MAX(lanes->worst_of[worst], HEAT_STEPS))
            worst = lanes->ranks.items[i];
    return worst;
}

static int select_row(const struct lanes *lanes, struct frame *frame, struct area cells)
{
    struct screen *screen = frame->screen;
    const struct request *request = &frame->request;
    int row = -1;
    for (int i = 0; screen->selection.job_id == lanes->job->id && i < lanes->ranks.count; i++)
        row = lanes->ranks.items[i] == screen->selection.rank ? i / lanes->block : row;
    bool is_clicked = request->clicks && area_holds(cells, request->row, request->column),
         is_in_sight = row >= 0;
    row = is_clicked ? request->row - cells.top : MAX(row, 0) + rows_to_move(frame, lanes->rows);
    row = MAX(MIN(row, lanes->rows - 1), 0);
    if (is_clicked || request->down)
        screen_choose(screen, selection_of_rank(lanes->job, worst_rank_in(lanes, row)));
    else if (!is_in_sight)
        screen->shown = selection_of_rank(lanes->job, worst_rank_in(lanes, row));
    return row;
}

static void draw_label(const struct lanes *lanes, const struct frame *frame, struct area area,
                       int rank, bool is_selected)
{
    int host = lanes->job->ranks[rank].host;
    bool is_named = lanes->worst_of[rank] & HEAT_IS_NAMED;
    enum role role = is_selected ? ROLE_CURSOR : ROLE_DIM;
    draw_text(area_column(area, -1, area.width - NUMBER_WIDTH + 1), 0, 0, role, "%c%s",
              is_selected ? '>' : ' ', host < 0 ? "" : frame->model->hosts[host].name);
    draw_text(area, 0, area.width - NUMBER_WIDTH, is_named ? ROLE_CRITICAL : role, "%6d%s", rank,
              is_named ? symbols_for_locale()->row_mark : "");
}

/* The worst of many healthy ranks is always above the usual, and a healthy job must look calm. */
static void draw_cells(const struct lanes *lanes, struct area area, int row)
{
    const struct symbols *symbols = symbols_for_locale();
    for (int column = 0; column < lanes->axis.columns; column++) {
        uint8_t cell = lanes->cells[row * lanes->axis.columns + column];
        double heat = (double)((cell & ~HEAT_IS_NAMED) - 1) / HEAT_STEPS;
        int level = cell & HEAT_IS_NAMED ? heat_level(heat)
                                         : block_level(&(struct cell){.heat = heat},
                                                       &(struct grid){.block = lanes->block});
        if (cell == HEAT_IS_NAMED)
            draw_text(area, 0, column, ROLE_CRITICAL, "!");
        else if (cell)
            draw_text(area, 0, column, (enum role)(ROLE_HEAT + level), "%s", symbols->heat[level]);
    }
}

static int ranks_in_a_row(int ranks, int rows)
{
    return MAX((ranks + rows - 1) / MAX(rows, 1), 1);
}

int rank_lanes_rows(int ranks, int most)
{
    return (ranks + ranks_in_a_row(ranks, most) - 1) / ranks_in_a_row(ranks, most);
}

struct area rank_lanes_draw(struct frame *frame, struct area *area, const struct job *job,
                            struct time_axis axis, int margin)
{
    struct lanes lanes = {.job = job, .axis = axis};
    for (int r = 0; r < job->rank_count; r++) {
        struct selection selection = selection_of_rank(job, r);
        if (selection_matches(frame->model, &selection, frame->screen->filter, ""))
            ids_add(&lanes.ranks, r);
    }
    lanes.rows = rank_lanes_rows(lanes.ranks.count, area->height - BORDERS);
    lanes.block = ranks_in_a_row(lanes.ranks.count, area->height - BORDERS);
    struct area box = area_take(area, MAX(lanes.rows, 1) + BORDERS), inside = box_inside(box);
    draw_box(box, ROLE_BORDER);
    int end = draw_title(box, "how late each rank is");
    end = draw_title_note(
        box, end, ROLE_DIM,
        lanes.block > 1 ? phrase_or_dash(lanes.block, "a row: the worst of %.0f").text : "");
    draw_title_note(box, end, ROLE_DIM, frame->model->job_count > 1 ? job->name : "");
    if (!lanes.ranks.count) {
        draw_text(inside, 0, 0, ROLE_DIM, "No rank matches the filter.");
        return box;
    }
    gather(&lanes, frame->screen->time.history);
    int selected = select_row(&lanes, frame, inside);
    for (int row = 0; row < lanes.rows; row++) {
        struct area line = area_take(&inside, 1);
        draw_label(&lanes, frame, area_column(line, 0, margin),
                   row == selected ? frame->screen->shown.rank : worst_rank_in(&lanes, row),
                   row == selected);
        draw_cells(&lanes, area_column(line, margin, line.width), row);
    }
    ids_free(&lanes.ranks);
    free(lanes.cells);
    free(lanes.worst_of);
    return box;
}
