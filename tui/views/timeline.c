/* Rank against time: how much later than its peers each rank was. A cell shows its worst. */
#include "probes/common/memory.h"
#include "tui/widgets/widgets.h"

enum { MARGIN = 18, MOST_ZOOM = 8, LABEL_GAP = 12, MOST_READS = 8192 };

struct timeline {
    const struct history *history;
    const struct job *job;
    struct ids ranks; /* those that pass the filter */
    int block, rows, columns, stride,
        width; /* ranks in a row; moments in, and width of, a column */
    int64_t first;
    uint8_t *cells;    /* row by row, as in SERIES_HEAT */
    uint8_t *worst_of; /* for each rank, over all the time in sight */
};

/* Until the user zooms, it fits a replay whole. */
static void place_in_time(struct timeline *line, struct frame *frame, int width)
{
    struct time_cursor *time = &frame->screen->time;
    int64_t first = line->history->first, end = history_end(line->history);
    int fitting = 0, *zoom = &frame->state->zoom;
    while (!time->live && fitting < MOST_ZOOM && (int64_t)width << fitting < end - first)
        fitting++;
    *zoom = MAX(MIN(*zoom + frame->request.zoom, fitting), fitting - MOST_ZOOM);
    line->stride = 1 << (fitting - *zoom);
    line->width = time->live ? 1 : (int)MAX(MIN(width / MAX(end - first, 1), 4), 1);
    line->columns = width / line->width;
    int64_t last_column =
        MIN((end - 1) / line->stride, time_cursor_number(time) / line->stride + line->columns / 3);
    line->first = MAX(last_column - line->columns + 1, first / line->stride) * line->stride;
}

static uint8_t worse(uint8_t a, uint8_t b)
{
    return (uint8_t)(((a | b) & HEAT_IS_NAMED) | MAX(a & ~HEAT_IS_NAMED, b & ~HEAT_IS_NAMED));
}

static void gather(struct timeline *line)
{
    size_t size = (size_t)line->job->rank_count;
    uint8_t *heats = NEW(uint8_t, size);
    line->cells = NEW(uint8_t, (size_t)line->rows * (size_t)line->columns);
    line->worst_of = NEW(uint8_t, size);
    /* Far out, it looks only at some of a column's moments, to stay quick. */
    int count = line->columns * line->stride,
        every = 1 + count / (int)MIN(MOST_READS, (16 << 20) / size);
    for (int age = 0; age < count; age += every) {
        struct moment_source moment = history_source(line->history, line->first + age);
        struct series_entry block = series_find(moment, SERIES_HEAT, line->job->id);
        size_t length = MIN(block.length, size);
        if (!length || !moment.read(moment.source, block.offset, heats, length))
            continue;
        for (int i = 0; i < line->ranks.count && (size_t)line->ranks.items[i] < length; i++) {
            uint8_t *cell = &line->cells[i / line->block * line->columns + age / line->stride],
                    heat = heats[line->ranks.items[i]];
            *cell = worse(*cell, heat);
            line->worst_of[line->ranks.items[i]] =
                worse(line->worst_of[line->ranks.items[i]], heat);
        }
    }
    free(heats);
}

static int worst_rank_in(const struct timeline *line, int row)
{
    int worst = line->ranks.items[row * line->block];
    for (int i = row * line->block; i < MIN((row + 1) * line->block, line->ranks.count); i++)
        worst = line->worst_of[line->ranks.items[i]] > MAX(line->worst_of[worst], HEAT_STEPS)
                    ? line->ranks.items[i]
                    : worst;
    return worst;
}

static int select_row(const struct timeline *line, struct frame *frame, struct area cells)
{
    struct screen *screen = frame->screen;
    const struct request *request = &frame->request;
    int row = 0;
    for (int i = 0; screen->selection.job_id == line->job->id && i < line->ranks.count; i++)
        row = line->ranks.items[i] == screen->selection.rank ? i / line->block : row;
    bool is_clicked = request->clicks && area_holds(cells, request->row, request->column);
    row = is_clicked ? request->row - cells.top : row + rows_to_move(frame, line->rows);
    row = MAX(MIN(row, line->rows - 1), 0);
    if (is_clicked || request->down)
        screen_choose(screen, selection_of_rank(line->job, worst_rank_in(line, row)));
    else if (screen->selection.rank < 0)
        screen->shown = selection_of_rank(line->job, worst_rank_in(line, row));
    return row;
}

static void draw_row(const struct timeline *line, const struct frame *frame, struct area area,
                     int row, bool is_selected)
{
    const struct symbols *symbols = symbols_for_locale();
    int rank = is_selected && frame->screen->shown.rank >= 0 &&
                       frame->screen->shown.job_id == line->job->id &&
                       ids_contain(&line->ranks, frame->screen->shown.rank)
                   ? frame->screen->shown.rank
                   : worst_rank_in(line, row);
    int host = line->job->ranks[rank].host;
    bool is_named = line->worst_of[rank] & HEAT_IS_NAMED;
    enum role role = is_named ? ROLE_CRITICAL : is_selected ? ROLE_CURSOR : ROLE_DIM;
    draw_text(area_column(area, 0, MARGIN - 8), row, 0, is_selected ? ROLE_CURSOR : ROLE_DIM,
              "%c%s", is_selected ? '>' : ' ', host < 0 ? "" : frame->model->hosts[host].name);
    draw_text(area, row, MARGIN - 7, role, "%6d%s", rank, is_named ? symbols->row_mark : "");
    for (int column = 0; column < line->columns; column++) {
        uint8_t cell = line->cells[row * line->columns + column];
        int level = heat_level((double)((cell & ~HEAT_IS_NAMED) - 1) / HEAT_STEPS);
        if (history_moment(line->history, line->first + (int64_t)(column + 1) * line->stride - 1) ||
            history_moment(line->history, line->first + (int64_t)column * line->stride))
            draw_repeated(area, row, MARGIN + column * line->width,
                          cell == HEAT_IS_NAMED ? ROLE_CRITICAL
                          : cell                ? (enum role)(ROLE_HEAT + level)
                                                : ROLE_MISSING,
                          cell == HEAT_IS_NAMED ? "!"
                          : cell                ? symbols->heat[level]
                                                : symbols->missing,
                          line->width);
    }
}

static void draw_axis(const struct timeline *line, const struct frame *frame, struct area area)
{
    int end = draw_text(area, 0, 1, ROLE_TITLE, "how late each rank is");
    if (line->block > 1)
        end = draw_text(area, 0, end, ROLE_DIM, "  a row is the worst of %d", line->block);
    if (line->stride > 1)
        end = draw_text(area, 0, end, ROLE_DIM, "  a column of %d moments", line->stride);
    if (frame->model->job_count > 1)
        draw_text(area, 0, end, ROLE_DIM, "  job %s", line->job->name);
    for (int column = 0, free_from = 0; column < line->columns; column++) {
        int64_t number = line->first + (int64_t)column * line->stride;
        const struct chunk *moment = history_moment(line->history, number);
        int left = MARGIN + column * line->width;
        if (moment && moment->time && number / line->stride % (LABEL_GAP / line->width) == 0 &&
            left >= free_from && left + 9 <= area.width)
            free_from = draw_text(area, 1, left, ROLE_DIM, "|%s",
                                  local_phrase(frame->model, moment->time, "%T").text);
    }
    int64_t cursor = (time_cursor_number(&frame->screen->time) - line->first) / line->stride;
    if (frame->screen->time.is_past && cursor >= 0 && cursor < line->columns)
        draw_text(area, 1, MARGIN + (int)cursor * line->width, ROLE_CURSOR, "%s",
                  symbols_for_locale()->column_mark);
}

/* The model goes with the moment, so time moves last, and the frame is drawn again. */
static void move_in_time(const struct timeline *line, struct frame *frame, struct area cells)
{
    const struct request *request = &frame->request;
    struct time_cursor *time = &frame->screen->time;
    int64_t step = (int64_t)request->right * line->stride;
    if (request->clicks && area_holds(cells, request->row, request->column))
        step = line->first +
               (int64_t)((request->column - cells.left) / line->width) * line->stride -
               time_cursor_number(time);
    if (step)
        time_cursor_step(time, (int)step);
    frame->screen->is_outdated |= step != 0;
}

static void draw(struct frame *frame, struct area area)
{
    struct timeline line = {.history = frame->screen->time.history,
                            .job = job_in_sight(frame, frame->request.channel)};
    for (int r = 0; line.job && r < line.job->rank_count; r++) {
        struct selection selection = selection_of_rank(line.job, r);
        if (selection_matches(frame->model, &selection, frame->screen->filter, ""))
            ids_add(&line.ranks, r);
    }
    struct area axis = area_take(&area, 2);
    if (!line.job || !line.ranks.count || area.height < 1) {
        draw_notice(axis, line.job ? "No rank matches the filter." : NO_JOB_HINT);
        ids_free(&line.ranks);
        return;
    }
    line.block = (line.ranks.count + area.height - 1) / area.height;
    line.rows = (line.ranks.count + line.block - 1) / line.block;
    struct area cells = area_column(area, MARGIN, area.width - MARGIN - 1);
    place_in_time(&line, frame, cells.width);
    gather(&line);
    int selected = select_row(&line, frame, cells);
    draw_axis(&line, frame, axis);
    for (int row = 0; row < line.rows; row++)
        draw_row(&line, frame, area, row, row == selected);
    move_in_time(&line, frame, cells);
    ids_free(&line.ranks);
    free(line.cells);
    free(line.worst_of);
}

static int rows_used(struct frame *frame, int height)
{
    int ranks = frame->model->job_count ? frame->model->jobs[0]->rank_count : 0,
        room = MAX(height - 2, 1);
    int block = MAX((ranks + room - 1) / room, 1);
    return 2 + (ranks + block - 1) / block;
}

const struct view timeline_view = {
    .name = "Timeline", .hints = "+/- zoom|h/l time", .draw = draw, .rows_used = rows_used};
