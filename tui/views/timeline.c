/*
 * A job's life on one axis of time: its speed, its state, its findings, and how much later than its
 * peers each rank was.
 */
#include "probes/common/memory.h"
#include "tui/panels/panels.h"
#include "tui/widgets/chart.h"
#include "tui/widgets/rank_lanes.h"

enum {
    MARGIN = 17,
    LEAST_SPAN = 16,
    LABEL_GAP = 16,
    MOST_LANES = 8,
    ROOM_FOR_A_CHART = 14,
    LEAST_CHART = 5,
    TALLEST_CHART = 12,
    BORDERS = 2
};

/* Until the user zooms, it fits all of the history. */
static struct time_axis choose_axis(struct frame *frame, int columns)
{
    const struct time_cursor *time = &frame->screen->time;
    int64_t first = time->history->first, end = history_end(time->history);
    int deepest = 0, *zoom = &frame->state->zoom;
    while ((end - first) >> (deepest + 1) >= LEAST_SPAN)
        deepest++;
    *zoom = MAX(MIN(*zoom + frame->request.zoom, deepest), 0);
    int64_t span = MAX((end - first) >> *zoom, 1);
    return (struct time_axis){MAX(MIN(end, time_cursor_number(time) + 1 + span / 3) - span, first),
                              span, columns};
}

static int64_t time_at(const struct frame *frame, struct time_axis axis, int column)
{
    const struct chunk *moment =
        history_moment(frame->screen->time.history, axis_moment(axis, column));
    return moment ? moment->time : INT64_MAX;
}

static struct area cells_of(struct area box)
{
    return area_column(box_inside(box), MARGIN, box.width);
}

static void draw_clock(const struct frame *frame, struct time_axis axis, struct area box)
{
    const struct time_cursor *time = &frame->screen->time;
    struct area edge = {box.top + box.height - 1, cells_of(box).left, 1, axis.columns};
    for (int column = 0, free_from = 0; column + 10 <= axis.columns; column++) {
        int64_t at = time_at(frame, axis, column);
        if (column >= free_from && at && at < INT64_MAX &&
            (!column || at != time_at(frame, axis, column - 1))) {
            draw_text(edge, 0, column, ROLE_DIM, "%s ", local_phrase(frame->model, at, "%T").text);
            free_from = column + LABEL_GAP;
        }
    }
    edge.top = box.top;
    if (time->is_past)
        draw_text(edge, 0,
                  (int)(((time->number - axis.first) * 2 + 1) * axis.columns / (2 * axis.span)),
                  ROLE_CURSOR, "%s", symbols_for_locale()->column_mark);
}

/* Each stretch of one state is a block with its name. A restart starts a new one. */
static void draw_states(const struct frame *frame, struct time_axis axis, struct area row,
                        const struct life *life)
{
    struct series_pace run = {0};
    draw_text(row, 0, 0, ROLE_TEXT, "job");
    row = area_column(row, MARGIN, row.width);
    for (int column = 0, start = 0, restarts = 0; column <= axis.columns; column++) {
        struct series_pace pace = series_pace(
            history_source(frame->screen->time.history, axis_moment(axis, column)), life);
        if (column < axis.columns && pace.state == run.state && pace.restarts == run.restarts)
            continue;
        const char *name = job_state_name((enum job_state)run.state);
        struct phrase restart = phrase_or_dash(run.restarts, "restart %.0f");
        name = name && run.restarts > restarts ? restart.text : name;
        if (name)
            draw_block(area_column(row, start, column - start),
                       state_role((enum job_state)run.state),
                       text_width(name) < column - start ? name : "");
        restarts = MAX(restarts, run.restarts);
        run = pace;
        start = column;
    }
}

static void draw_finding_lane(struct frame *frame, struct time_axis axis, struct area row,
                              const struct finding *finding, bool has_ended)
{
    int64_t until = has_ended ? finding->until : frame->model->now;
    int start = 0, end;
    while (start < axis.columns - 1 && time_at(frame, axis, start) < finding->since)
        start++;
    for (end = start + 1; end < axis.columns && time_at(frame, axis, end) <= until;)
        end++;
    enum role role =
        finding->kind == FINDING_PAUSE ? state_role(JOB_PAUSED) : finding_role(finding, false);
    struct selection selection = selection_of_finding(frame->model, finding);
    selection.finding = selection_key_of(finding, has_ended);
    open_on_click(frame, row, selection);
    draw_text(row, 0, 0, has_ended ? ROLE_DIM : role, "%s", finding_label(finding).text);
    row = area_column(row, MARGIN, row.width);
    /* Its words go where there is most room: in its bar, after it or before it. */
    int after = axis.columns - end;
    bool is_inside = end - start >= MIN(MAX(start, after), text_width(finding->summary));
    draw_block(area_column(row, start, end - start), role, is_inside ? finding->summary : "");
    if (!is_inside)
        draw_text(after >= start ? area_column(row, end + 1, after)
                                 : area_column(row, 0, start - 1),
                  0, after >= start ? 0 : MAX(start - 1 - text_width(finding->summary), 0),
                  ROLE_DIM, "%s", finding->summary);
}

/* Present findings first, then the newest of those that have ended. Returns the rows taken. */
static int draw_lanes(struct frame *frame, struct time_axis axis, struct area area,
                      const struct life *life)
{
    const struct diagnosis *diagnosis = frame->model->diagnosis;
    int rows = 0, count = diagnosis->findings.count + diagnosis->events.count;
    if (life && life->account.state && ++rows && area.height)
        draw_states(frame, axis, area_take(&area, 1), life);
    for (int i = 0; i < count && rows < MOST_LANES; i++) {
        bool has_ended = i >= diagnosis->findings.count;
        const struct finding *finding =
            has_ended ? &diagnosis->events.items[count - 1 - i] : &diagnosis->findings.items[i];
        if (finding->since && finding->since <= time_at(frame, axis, axis.columns - 1) &&
            (!has_ended || finding->until >= time_at(frame, axis, 0)) && ++rows && area.height)
            draw_finding_lane(frame, axis, area_take(&area, 1), finding, has_ended);
    }
    return rows;
}

static void draw_speed(struct frame *frame, struct time_axis axis, struct area box,
                       const struct life *life)
{
    struct chart chart;
    chart_start(&chart, frame, box);
    chart_follow(&chart, axis, MARGIN);
    draw_box(box, ROLE_BORDER);
    draw_pace(&chart, life);
}

/* The model goes with the moment, so time moves last, and the frame is drawn again. */
static void move_in_time(struct frame *frame, struct time_axis axis, struct area cells)
{
    const struct request *request = &frame->request;
    struct time_cursor *time = &frame->screen->time;
    int64_t step = request->right * MAX(axis.span / axis.columns, 1);
    if (request->clicks && !frame->screen->overlay &&
        area_holds(cells, request->row, request->column))
        step = axis_moment(axis, request->column - cells.left) - time_cursor_number(time);
    if (step)
        time_cursor_step(time, (int)step);
    frame->screen->is_outdated |= step != 0;
}

/* A third of the room, and what the ranks' rows leave over if no panel would fit there. */
static int chart_rows(int room, int ranks)
{
    int rows = MAX(MIN(room - ranks - BORDERS, TALLEST_CHART), MAX(room / 3, LEAST_CHART));
    int left = room - rows - (ranks ? BORDERS + rank_lanes_rows(ranks, room - rows - BORDERS) : 0);
    return left > 0 && left < CHART_ROWS ? rows + left : rows;
}

static void draw(struct frame *frame, struct area area)
{
    const struct job *job = job_in_sight(frame, frame->request.channel);
    const struct life *life = life_in_sight(frame);
    struct area all = area;
    struct time_axis axis = choose_axis(frame, cells_of(area).width);
    int lanes = MIN(draw_lanes(frame, axis, (struct area){0}, life), area.height / 5);
    int ranks = job ? job->rank_count : 0, spare = area.height - (lanes ? lanes + BORDERS : 0);
    if (life && life->step > 0 && (area.height >= ROOM_FOR_A_CHART || !ranks))
        draw_speed(frame, axis, area_take(&area, chart_rows(spare, ranks)), life);
    if (lanes && (area.height >= lanes + 2 * BORDERS + 2 || !ranks)) {
        struct area box = area_take(&area, lanes + BORDERS);
        draw_box(box, ROLE_BORDER);
        draw_title(box, "what happened");
        draw_lanes(frame, axis, box_inside(box), life);
        if (!ranks)
            draw_clock(frame, axis, box);
    }
    if (ranks && area.height > BORDERS)
        draw_clock(frame, axis, rank_lanes_draw(frame, &area, job, axis, MARGIN));
    all.height -= area.height;
    struct panels panels = {.frame = frame};
    panels_add(&panels, &goodput_panel, life, 0);
    if (selection_job(frame->model, &frame->screen->shown))
        panels_add(&panels, &lateness_panel, selection_job(frame->model, &frame->screen->shown),
                   frame->screen->shown.rank);
    panels_add_gauges(&panels, NULL, -1);
    panels_fill(&panels, area, false);
    panels_draw(&panels, -1);
    move_in_time(frame, axis, cells_of(all));
}

const struct view timeline_view = {.name = "Timeline", .hints = "+/- zoom|h/l time", .draw = draw};
