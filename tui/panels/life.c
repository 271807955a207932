/* How fast a job runs, where a step goes, and where all of its time has gone. */
#include <string.h>

#include "tui/panels/panels.h"
#include "tui/widgets/chart.h"
#include "tui/words/life_words.h"

enum { LABEL_WIDTH = 13, FIGURES_WIDTH = 14, MOST_COMPARED = 2, MOST_RANKS = 64 };

static int pace_rows(const struct panel *panel, int width)
{
    (void)width;
    const struct life *life = panel->item;
    return life && life->step > 0 ? CHART_ROWS : 0;
}

/* The scale reaches a fifth beyond the steps each way, so that jitter looks like jitter. */
void draw_pace(struct chart *chart, const struct life *life)
{
    double before = step_before_findings(chart->frame, life), least = life->step;
    struct plot *plot = chart_add(chart, NULL, ROLE_GRAPH, true);
    for (int i = 0; i < chart->count; i++) {
        plot->values[i] = series_pace(chart_moment(chart, i), life).step / SECOND;
        least = fmin(least, plot->values[i] * SECOND);
    }
    chart->unit = "s";
    chart->least = 0.8 * least / SECOND;
    chart->most = 1.2 * least / SECOND;
    int end = chart_draw(chart, "step time", life->step / SECOND);
    char note[64];
    snprintf(note, sizeof note, "was %s", phrase_time(before).text);
    end = draw_title_note(chart->box, end, ROLE_WARNING, isnan(before) ? "" : note);
    if (life->account.state != JOB_RUNNING && job_state_name(life->account.state))
        draw_title_note(chart->box, end, state_role(life->account.state),
                        job_state_name(life->account.state));
}

static void draw_pace_panel(const struct panel *panel)
{
    struct chart chart;
    chart_start(&chart, panel->frame, panel->box);
    draw_pace(&chart, panel->item);
}

const struct panel_kind pace_panel = {
    .rows = pace_rows, .draw = draw_pace_panel, .least = 3, .grows = true, .view = VIEW_TIMELINE};

/* Without stacks, the timings still tell waiting from all the rest. */
static bool shares_of(const struct job *job, int rank, double shares[CODE_PHASES])
{
    if (job->code.recent.own.count)
        return code_phase_shares(&job->code, rank, shares);
    double sum = 0, count = 0;
    for (int r = MAX(rank, 0); r < (rank < 0 ? job->rank_count : rank + 1); r++) {
        bool is_known = job->ranks[r].waiting > 0;
        sum += is_known ? fmin(job->ranks[r].waiting, 1) : 0;
        count += is_known;
    }
    for (enum code_phase phase = 0; count && phase < CODE_PHASES; phase++)
        shares[phase] = phase == CODE_WAIT      ? sum / count
                        : phase == CODE_COMPUTE ? 1 - sum / count
                                                : 0;
    return count > 0;
}

static int compared_rank(const struct panel *panel)
{
    int rank = panel->number >= 0 ? panel->number : latest_rank(panel->frame, panel->item);
    return rank >= 0 && shares_of(panel->item, rank, (double[CODE_PHASES]){0}) ? rank : -1;
}

static int phases_rows(const struct panel *panel, int width)
{
    (void)width;
    return shares_of(panel->item, -1, (double[CODE_PHASES]){0}) ? 1 + (compared_rank(panel) >= 0)
                                                                : 0;
}

static void draw_shares(struct area area, const struct job *job, const double shares[CODE_PHASES])
{
    static const enum code_phase order[] = {CODE_INPUT,      CODE_COMPUTE,     CODE_CHECKPOINT,
                                            CODE_COLLECTION, CODE_COMPILATION, CODE_OTHER,
                                            CODE_WAIT};
    double sum = 0;
    for (size_t i = 0, left = 0; i < COUNT_OF(order); i++) {
        sum += shares[order[i]];
        struct area part = area_column(area, (int)left, (int)lround(sum * area.width) - (int)left);
        char label[32];
        snprintf(label, sizeof label, "%s %.0f%%",
                 order[i] == CODE_COMPUTE && !job->code.recent.own.count ? "work"
                                                                         : phase_word(order[i]),
                 100 * shares[order[i]]);
        const char *text = text_width(label) < part.width ? label : strchr(label, ' ') + 1;
        text = text_width(text) < part.width ? text : "";
        draw_repeated(part, 0, 0, phase_role(order[i]), phase_fill(order[i]), part.width);
        draw_block(area_column(part, 0, text_width(text)), phase_role(order[i]), text);
        left += (size_t)part.width;
    }
}

static void draw_phases(const struct panel *panel)
{
    struct area area = box_inside(panel->box);
    const int ranks[MOST_COMPARED] = {-1, compared_rank(panel)};
    struct phrase own = phrase_or_dash(ranks[1], "rank %.0f");
    double shares[CODE_PHASES] = {0}, most[CODE_PHASES] = {0};
    for (int i = 0; i < 1 + (ranks[1] >= 0) && shares_of(panel->item, ranks[i], shares); i++) {
        struct area row = area_take(&area, 1);
        draw_text(row, 0, 0,
                  i ? rank_role(&frame_totals(panel->frame, panel->item)->items[ranks[i]])
                    : ROLE_TEXT,
                  "%s", i ? own.text : "typical");
        draw_shares(area_column(row, MAX(text_width(own.text), 7) + 1, row.width), panel->item,
                    shares);
        for (enum code_phase phase = 0; phase < CODE_PHASES; phase++)
            most[phase] = fmax(most[phase], shares[phase]);
    }
    draw_title(panel->box, "where a step goes");
    if (!((const struct job *)panel->item)->code.recent.own.count)
        most[CODE_COMPUTE] = 0; /* its bar says "work" */
    draw_phase_key(panel->box, most, true);
}

const struct panel_kind phases_panel = {
    .rows = phases_rows, .draw = draw_phases, .view = VIEW_CODE};

static int each_rank_rows(const struct panel *panel, int width)
{
    (void)width;
    const struct job *job = panel->item;
    return job->code.recent.own.count ? MIN(job->rank_count, MOST_RANKS) : 0;
}

/* As many as fit, around the one that it is about. */
static void draw_each_rank(const struct panel *panel)
{
    const struct job *job = panel->item;
    struct area area = box_inside(panel->box);
    int own = compared_rank(panel), digits = snprintf(NULL, 0, "%d", job->rank_count - 1);
    int first = MAX(MIN(own - area.height / 2, job->rank_count - area.height), 0);
    draw_edge_note(
        panel->box, 0, draw_title(panel->box, "each rank's time"), panel->box.width, ROLE_DIM,
        job->rank_count > area.height ? phrase_or_dash(job->rank_count, "of %.0f").text : "");
    for (int r = first; area.height && r < job->rank_count; r++) {
        struct area row = area_take(&area, 1);
        double shares[CODE_PHASES] = {0};
        bool is_named = frame_totals(panel->frame, job)->items[r].is_named;
        draw_text(area_column(row, -1, row.width), 0, 0,
                  is_named   ? ROLE_CRITICAL
                  : r == own ? ROLE_CURSOR
                             : ROLE_DIM,
                  "%c%*d", r == own ? '>' : ' ', digits, r);
        open_on_click(panel->frame, row, selection_of_rank(job, r));
        if (shares_of(job, r, shares))
            draw_shares(area_column(row, digits + 1, row.width), job, shares);
        else
            draw_text(row, 0, digits + 1, ROLE_MISSING, "not sampled");
    }
}

const struct panel_kind each_rank_panel = {.rows = each_rank_rows,
                                           .draw = draw_each_rank,
                                           .least = 4,
                                           .is_filler = true,
                                           .view = VIEW_CODE};

static int draw_spending(const struct panel *panel, struct area area)
{
    const struct life *life = panel->item;
    double total = 0;
    int row = 0;
    for (enum spending line = 0; life && line < SPENDINGS; line++)
        total += life->account.spent[line];
    for (enum spending line = 0; life && total >= SECOND && line < SPENDINGS; line++) {
        double spent = life->account.spent[line];
        if (spent < 0.001 * total)
            continue;
        enum role role = line == SPENT_USEFUL       ? ROLE_GOOD
                         : line >= SPENT_STRAGGLERS ? ROLE_WARNING
                                                    : ROLE_GRAPH;
        draw_text(area, row, 0, ROLE_TEXT, "%s", spending_words(line));
        draw_meter(area, row, LABEL_WIDTH, area.width - LABEL_WIDTH - FIGURES_WIDTH, role,
                   spent / total);
        draw_text(area, row++, area.width - FIGURES_WIDTH, ROLE_TEXT, "%9s %3.0f%%",
                  phrase_time(spent).text, 100 * spent / total);
    }
    return row;
}

static int goodput_rows(const struct panel *panel, int width)
{
    return draw_spending(panel, (struct area){.width = width});
}

static void draw_goodput(const struct panel *panel)
{
    draw_title_note(panel->box, draw_title(panel->box, "where the time went"), ROLE_DIM,
                    "while it was watched");
    draw_spending(panel, box_inside(panel->box));
}

const struct panel_kind goodput_panel = {
    .rows = goodput_rows, .draw = draw_goodput, .view = VIEW_TIMELINE};
