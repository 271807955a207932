/* A table of the ranks. */
#include "tui/panels/panels.h"

enum { BY_CAUSED, BY_WAITED, BY_RATE, BY_STATE, BY_RANK, BY_HOST, SORTS };

static const struct column {
    const char *heading;
    int left, width, sort; /* a negative width aligns it to the left */
} columns[] = {
    {"rank", 2, 6, BY_RANK},       {"host", 10, -14, BY_HOST},     {"device", 25, -7, -1},
    {"waited", 32, 10, BY_WAITED}, {"held up", 43, 10, BY_CAUSED}, {"steps/s", 54, 8, BY_RATE},
    {"state", 63, -9, BY_STATE},
};
enum { HISTORY_LEFT = 73 };

static double order_of(const struct job *job, const struct rank_totals *totals, int rank, int sort)
{
    const struct rank_total *total = &totals->items[rank];
    double orders[] = {[BY_CAUSED] = rank_standing(total),
                       [BY_WAITED] = total->waited,
                       [BY_RATE] = -total->rate,
                       [BY_STATE] = job->ranks[rank].state,
                       [BY_RANK] = -rank,
                       [BY_HOST] = -job->ranks[rank].host};
    return orders[sort];
}

static void choose_sort(struct frame *frame, struct area heading)
{
    struct view_state *state = frame->state;
    const struct request *request = &frame->request;
    state->is_reversed ^= request->reverses;
    state->sort = (state->sort + request->sort + request->right + SORTS) % SORTS;
    for (const struct column *column = columns; column < columns + COUNT_OF(columns); column++) {
        if (request->clicks && column->sort >= 0 &&
            area_holds(area_column(heading, column->left, abs(column->width)), request->row,
                       request->column)) {
            state->is_reversed = state->sort == column->sort && !state->is_reversed;
            state->sort = column->sort;
        }
    }
    for (const struct column *column = columns; column < columns + COUNT_OF(columns); column++) {
        bool is_sorted = column->sort == state->sort;
        char text[32];
        snprintf(text, sizeof text, "%s%s",
                 !is_sorted           ? ""
                 : state->is_reversed ? "-"
                                      : "*",
                 column->heading);
        draw_text(heading, 0, column->left, is_sorted ? ROLE_KEY : ROLE_DIM, "%*s", column->width,
                  text);
    }
    draw_text(heading, 0, HISTORY_LEFT, ROLE_DIM, "history");
}

static const char *host_of(const struct model *model, const struct job *job, int rank)
{
    return job->ranks[rank].host < 0 ? "-" : model->hosts[job->ranks[rank].host].name;
}

static void draw_row(const struct frame *frame, struct area area, int line, const struct row *row,
                     double most)
{
    const struct job *job = model_job(frame->model, row->selection.job_id);
    const struct rank_totals *totals = row->item;
    int number = row->selection.rank;
    const struct rank *rank = &job->ranks[number];
    const struct rank_total *total = &totals->items[number];
    struct phrase device = rank->process && rank->process->device ? part_name(rank->process->device)
                                                                  : (struct phrase){"-"};
    struct phrase own = phrase_or_dash(number, "%.0f"),
                  waited = phrase_total(totals, total->waited),
                  caused = phrase_total(totals, total->caused),
                  rate = phrase_or_dash(total->rate, "%.1f");
    const char *texts[] = {
        own.text,  host_of(frame->model, job, number), device.text, waited.text, caused.text,
        rate.text, rank_state_name(frame->model, rank)};
    enum role role = rank_role(total);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        draw_text(area_column(area, columns[i].left, abs(columns[i].width)), line, 0, role, "%*s",
                  columns[i].width, texts[i]);
    if (total->is_named)
        draw_text(area, line, 1, ROLE_CRITICAL, "%s", symbols_for_locale()->row_mark);
    int width = MIN(area.width - HISTORY_LEFT - 1 -
                        (frame->model->job_count > 1 && area.width > 110 ? 22 : 0),
                    60);
    draw_rank_history(frame, area_column(area, HISTORY_LEFT, width), line,
                      role == ROLE_TEXT ? ROLE_DIM : role, job, number, most);
    if (frame->model->job_count > 1)
        draw_text(area, line, HISTORY_LEFT + width + 2, ROLE_DIM, "%s", job->name);
}

static void draw(struct frame *frame, struct area area)
{
    const struct model *model = frame->model;
    if (!model->job_count) {
        draw_notice(area, "There are no ranks. " NO_JOB_HINT);
        return;
    }
    choose_sort(frame, area_take(&area, 1));
    struct list list = {0};
    double most = NAN;
    for (int j = 0; j < model->job_count; j++) {
        const struct job *job = model->jobs[j];
        const struct rank_totals *totals = frame_totals(frame, job);
        most = fmax(most, caused_that_matters(totals));
        for (int r = 0; r < job->rank_count; r++) {
            const struct rank_total *total = &totals->items[r];
            if (job->ranks[r].host < 0 && isnan(total->heat) && isnan(total->waited) &&
                !total->is_named)
                continue;
            list_offer(&list, frame,
                       (struct row){selection_of_rank(job, r), totals,
                                    order_of(job, totals, r, frame->state->sort), 0},
                       rank_state_name(model, &job->ranks[r]));
            most = fmax(most, total->caused);
        }
    }
    list_sort(&list, frame->state->is_reversed);
    struct area below = room_for_panels(&area, list.count);
    list_place(&list, frame, area);
    for (int i = list.first; i < list.end; i++)
        draw_row(frame, area, i - list.first, &list.rows[i], most);
    if (list.count)
        draw_panels_of(frame, below, &list.rows[list.selected].selection);
    list_finish(&list, frame, area);
}

const struct view ranks_view = {.name = "Ranks", .hints = "s sort|r reverse", .draw = draw};
