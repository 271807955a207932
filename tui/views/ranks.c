/* A table of the ranks. */
#include "tui/panels/panels.h"

enum field {
    RANK,
    HOST,
    DEVICE,
    USE,
    CPU,
    WAITED,
    CAUSED,
    RATE,
    STATE,
    WHERE,
    HISTORY,
    JOB,
    FIELDS
};
enum { LONGEST_HOST = 20, LONGEST_PLACE = 44, LONGEST_HISTORY = 120 };

static const struct column {
    const char *heading;
    int width;
    bool is_left;
} columns[FIELDS] = {
    [RANK] = {"rank", 6, false},
    [HOST] = {"host", 5, true},
    [DEVICE] = {"device", 6, true},
    [USE] = {"use", 5, false},
    [CPU] = {"cpu", 5, false},
    [WAITED] = {"waited", 8, false},
    [CAUSED] = {"held up", 8, false},
    [RATE] = {"calls/s", 8, false},
    [STATE] = {"state", 9, true},
    [WHERE] = {"where", 20, true},
    [HISTORY] = {"held up, of late", 16, true},
    [JOB] = {"job", 16, true},
};

static const enum field by_worth[] = {RANK,   HOST, CAUSED, WHERE, STATE,   WAITED,
                                      DEVICE, CPU,  USE,    JOB,   HISTORY, RATE};
static const enum field sorts[] = {CAUSED, WAITED, CPU, USE, RATE, STATE, RANK, HOST};

struct table {
    struct area columns[FIELDS]; /* of no width where they are left out */
    double most_caused;
};

/* NaN where the rank has nothing for the column. The largest is sorted to the top. */
static double value_of(const struct model *model, const struct job *job,
                       const struct rank_total *total, int number, enum field field)
{
    const struct rank *rank = &job->ranks[number];
    const struct part *device = rank->process ? rank->process->device : NULL;
    switch (field) {
    case RANK:
        return -number;
    case HOST:
        return rank->host < 0 ? NAN : (double)-rank->host;
    case DEVICE:
        return device ? 0 : NAN;
    case USE:
        return part_value(device, METRIC_UTILIZATION);
    case CPU:
        return part_value(rank->process, METRIC_CPU_TIME);
    case WAITED:
        return total->waited;
    case RATE:
        return -total->rate;
    case STATE:
        return rank->host < 0 ? NAN : (double)rank->state;
    case WHERE:
        return job_code_rank(&job->code, number)->top || job_code_rank(&job->code, number)->last
                   ? 0
                   : NAN;
    case JOB:
        return model->job_count > 1 ? 0 : NAN;
    default:
        return total->caused;
    }
}

/* Columns that have data, the worthiest first, for as long as there is room. */
static struct table lay_out(const struct frame *frame, const struct list *list, struct area area)
{
    int widths[FIELDS] = {0}, room = area.width - 2, host_width = columns[HOST].width;
    bool has_data[FIELDS] = {[RANK] = true};
    for (const struct row *row = list->rows + list->first; row < list->rows + list->end; row++) {
        const struct rank_totals *totals = row->item;
        for (enum field f = 0; f < FIELDS; f++)
            has_data[f] |=
                !isnan(value_of(frame->model, model_job(frame->model, row->selection.job_id),
                                &totals->items[row->selection.rank], row->selection.rank, f));
        if (row->selection.host >= 0)
            host_width =
                MAX(host_width,
                    MIN(text_width(frame->model->hosts[row->selection.host].name), LONGEST_HOST));
    }
    for (const enum field *f = by_worth; f < by_worth + COUNT_OF(by_worth); f++) {
        int width = *f == HOST ? host_width : columns[*f].width;
        widths[*f] = has_data[*f] && width + 2 <= room + 1 ? width : 0;
        room -= widths[*f] ? width + 2 : 0;
    }
    int more = widths[WHERE]
                   ? MIN(widths[HISTORY] ? room * 2 / 3 : room, LONGEST_PLACE - widths[WHERE])
                   : 0;
    widths[WHERE] += MAX(more, 0);
    widths[HISTORY] +=
        widths[HISTORY] ? MAX(MIN(room - more, LONGEST_HISTORY - widths[HISTORY]), 0) : 0;
    struct table table = {0};
    for (int f = 0, left = 2; f < FIELDS; left += widths[f] ? widths[f] + 2 : 0, f++)
        table.columns[f] = area_column(area, left, widths[f]);
    return table;
}

static void draw_headings(struct frame *frame, const struct table *table, int top)
{
    struct view_state *state = frame->state;
    for (enum field f = 0; f < FIELDS; f++) {
        struct area heading = {top, table->columns[f].left, 1, table->columns[f].width};
        for (int s = 0; frame->request.clicks && s < (int)COUNT_OF(sorts); s++) {
            if (sorts[s] == f && area_holds(heading, frame->request.row, frame->request.column)) {
                state->is_reversed = state->sort == s && !state->is_reversed;
                state->sort = s;
                frame->screen->is_outdated = true;
            }
        }
        bool is_sorted = sorts[state->sort] == f;
        char text[32];
        snprintf(text, sizeof text, "%s%s",
                 !is_sorted           ? ""
                 : state->is_reversed ? "-"
                                      : "*",
                 columns[f].heading);
        draw_text(heading, 0, 0, is_sorted ? ROLE_KEY : ROLE_DIM, "%*s",
                  columns[f].is_left ? 0 : heading.width, text);
    }
}

/* Where a rank that stands still stands, and otherwise where it works most. */
static void draw_where(struct frame *frame, struct area area, int line, enum role role,
                       const struct job *job, int rank)
{
    const struct rank_code *code = job_code_rank(&job->code, rank);
    uint32_t stack =
        code->last && (!code->top || job_stands_still(frame->model, job)) ? code->last : code->top;
    uint32_t user = tree_at(&frame->model->stacks, stack)->user;
    const struct findings *findings = &frame->model->diagnosis->findings;
    for (const struct finding *finding = findings->items;
         finding < findings->items + findings->count; finding++) {
        if (finding->job_id == job->id && finding->where.function &&
            ids_contain(&finding->ranks, rank)) {
            draw_code_line(area, line, role, finding->where.function, finding->where.file,
                           (unsigned)finding->where.line);
            return;
        }
    }
    if (stack)
        draw_place(frame, area, line, role, user ? user : stack);
    else
        draw_text(area, line, 0, ROLE_DIM, "-");
}

static void draw_row(struct frame *frame, const struct table *table, int line,
                     const struct row *row)
{
    const struct model *model = frame->model;
    const struct job *job = model_job(model, row->selection.job_id);
    const struct rank_totals *totals = row->item;
    int number = row->selection.rank;
    const struct rank *rank = &job->ranks[number];
    const struct rank_total *total = &totals->items[number];
    const struct phrase phrases[FIELDS] = {
        [RANK] = phrase_or_dash(number, "%.0f"),
        [DEVICE] = rank->process && rank->process->device ? part_name(rank->process->device)
                                                          : (struct phrase){"-"},
        [USE] = phrase_or_dash(value_of(model, job, total, number, USE), "%.0f%%"),
        [CPU] = phrase_or_dash(value_of(model, job, total, number, CPU), "%.0f%%"),
        [WAITED] = phrase_total(totals, total->waited),
        [CAUSED] = phrase_total(totals, total->caused),
        [RATE] = phrase_or_dash(total->rate, "%.1f")};
    const char *texts[FIELDS] = {[HOST] = rank->host < 0 ? "-" : model->hosts[rank->host].name,
                                 [STATE] = rank_state_name(model, rank),
                                 [JOB] = job->name};
    enum role role = rank_role(total);
    for (enum field f = 0; f < FIELDS; f++)
        draw_text(table->columns[f], line, 0, role, "%*s",
                  columns[f].is_left ? 0 : table->columns[f].width,
                  texts[f] ? texts[f] : phrases[f].text);
    if (total->is_named)
        draw_text(area_column(table->columns[RANK], -1, 1), line, 0, ROLE_CRITICAL, "%s",
                  symbols_for_locale()->row_mark);
    draw_where(frame, table->columns[WHERE], line, role, job, number);
    draw_rank_history(frame, table->columns[HISTORY], line, role == ROLE_TEXT ? ROLE_DIM : role,
                      job, number, table->most_caused);
}

static void draw(struct frame *frame, struct area area)
{
    const struct model *model = frame->model;
    if (!model->job_count) {
        draw_notice_over_panels(frame, area, "There are no ranks. " NO_JOB_HINT);
        return;
    }
    struct view_state *state = frame->state;
    int sort_count = COUNT_OF(sorts), heading = area_take(&area, 1).top;
    state->is_reversed ^= frame->request.reverses;
    state->sort =
        (state->sort + frame->request.sort + frame->request.right + sort_count) % sort_count;
    struct list list = {0};
    double most = NAN;
    for (int j = 0; j < model->job_count; j++) {
        const struct job *job = model->jobs[j];
        const struct rank_totals *totals = frame_totals(frame, job);
        most = fmax(most, caused_that_matters(totals));
        for (int r = 0; r < job->rank_count; r++) {
            const struct rank_total *total = &totals->items[r];
            if (job->ranks[r].host < 0 && isnan(total->heat) && isnan(total->waited) &&
                !total->is_named && !job_code_rank(&job->code, r)->last)
                continue;
            list_offer(&list, frame,
                       (struct row){selection_of_rank(job, r), totals,
                                    sorts[state->sort] == CAUSED
                                        ? rank_standing(total)
                                        : value_of(model, job, total, r, sorts[state->sort]),
                                    0},
                       rank_state_name(model, &job->ranks[r]));
            most = fmax(most, total->caused);
        }
    }
    list_sort(&list, frame->state->is_reversed);
    struct area below = room_for_panels(&area, list.count);
    list_place(&list, frame, area);
    struct table table = lay_out(frame, &list, area);
    table.most_caused = most;
    draw_headings(frame, &table, heading);
    for (int i = list.first; i < list.end; i++)
        draw_row(frame, &table, i - list.first, &list.rows[i]);
    if (list.count)
        draw_panels_of(frame, below, &list.rows[list.selected].selection);
    list_finish(&list, frame, area);
}

const struct view ranks_view = {.name = "Ranks", .hints = "s sort|r reverse", .draw = draw};
