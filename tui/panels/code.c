/* The panels that are made of sampled stacks. */
#include "probes/common/memory.h"
#include "tui/panels/panels.h"
#include "tui/widgets/flame.h"

enum {
    MOST_FLAME_ROWS = 40,
    MOST_LINES = 24,
    MOST_KEPT = 1000,
    LEAST_FLAME = 3,
    SHARES_WIDTH = 14,
    PHASE_WIDTH = 12
};

static const struct stack_counts *own_counts(const struct panel *panel)
{
    const struct job *job = panel->item;
    return panel->number < 0 ? &job->code.recent.own
                             : &job_code_rank(&job->code, panel->number)->recent.own;
}

static struct flame flame_for(const struct panel *panel)
{
    const struct job *job = panel->item;
    if (panel->kind == &helpers_panel)
        return flame_of(panel->frame, job,
                        panel->number < 0
                            ? &job->code.recent.helpers
                            : &job_code_rank(&job->code, panel->number)->recent.helpers,
                        NULL);
    return flame_of(panel->frame, job, own_counts(panel),
                    panel->number < 0 ? NULL : &job->code.recent.own);
}

static int flame_rows(const struct panel *panel, int width)
{
    (void)width;
    struct flame flame = flame_for(panel);
    flame_free(&flame);
    return MIN(flame.depth, MOST_FLAME_ROWS);
}

static void draw_flame(const struct panel *panel)
{
    bool is_of_helpers = panel->kind == &helpers_panel, is_whole = panel->number < 0;
    struct flame flame = flame_for(panel);
    flame_draw(&flame, panel->frame, box_inside(panel->box));
    int end = draw_title(
        panel->box,
        is_whole ? (is_of_helpers ? "all threads and workers" : "all ranks")
                 : phrase_or_dash(panel->number, is_of_helpers ? "rank %.0f's threads and workers"
                                                               : "rank %.0f against its peers")
                       .text);
    if (!is_whole && !is_of_helpers)
        draw_edge_note(panel->box, 0, end, panel->box.width, ROLE_CRITICAL, "more than its peers");
    if (is_whole && !is_of_helpers) {
        double shares[CODE_PHASES];
        if (code_phase_shares(&((const struct job *)panel->item)->code, -1, shares))
            draw_phase_key(panel->box, shares, false);
    }
    flame_free(&flame);
}

const struct panel_kind flame_panel = {
    .rows = flame_rows, .draw = draw_flame, .least = LEAST_FLAME, .view = VIEW_CODE};
const struct panel_kind helpers_panel = {
    .rows = flame_rows, .draw = draw_flame, .least = LEAST_FLAME, .view = VIEW_CODE};

struct line {
    uint32_t stack; /* the user's frame */
    enum code_phase phase;
    double own, all, order;
};

struct lines {
    struct line *items;
    int count;
};

/* One line of code may be reached through several stacks. */
static void add_to_line(struct lines *lines, const struct panel *panel, struct stack_count count,
                        bool is_of_all)
{
    const struct stack_tree *tree = &panel->frame->model->stacks;
    const struct job *job = panel->item;
    uint32_t user =
        tree_at(tree, count.stack)->user ? tree_at(tree, count.stack)->user : count.stack;
    const struct code_stack *wanted = tree_at(tree, user);
    struct line *line = lines->items, *end = line + lines->count;
    while (line < end && (tree_at(tree, line->stack)->line != wanted->line ||
                          tree_at(tree, line->stack)->file != wanted->file))
        line++;
    if (line == end && (is_of_all || lines->count == MOST_KEPT))
        return;
    if (line == end) {
        PUSH(lines->items, lines->count, (struct line){.stack = user});
        line = &lines->items[lines->count - 1];
    }
    if (!is_of_all && count.samples > line->own / 2)
        line->phase = phase_at(&job->code, tree, count.stack);
    *(is_of_all ? &line->all : &line->own) += count.samples;
}

static int foremost_first(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    return (a->order < b->order) - (a->order > b->order);
}

/* As shares: `all` becomes the peers', or NaN. */
static struct lines lines_of(const struct panel *panel)
{
    const struct stack_counts *own = own_counts(panel),
                              *all = &((const struct job *)panel->item)->code.recent.own;
    struct lines lines = {0};
    for (int i = 0; i < own->count; i++)
        add_to_line(&lines, panel, own->items[i], false);
    for (int i = 0; own != all && i < all->count; i++)
        add_to_line(&lines, panel, all->items[i], true);
    double samples = counts_total(own), of_peers = counts_total(all) - samples;
    for (struct line *line = lines.items; line < lines.items + lines.count; line++) {
        line->all = of_peers >= 1 ? fmax(line->all - line->own, 0) / of_peers : NAN;
        line->own /= samples;
        line->order = line->own +
                      (line->phase != CODE_WAIT && share_stands_out(line->own, line->all, samples));
    }
    if (lines.count)
        qsort(lines.items, (size_t)lines.count, sizeof *lines.items, foremost_first);
    while (lines.count && !(lines.items[lines.count - 1].order >= 0.005))
        lines.count--;
    return lines;
}

static int lines_rows(const struct panel *panel, int width)
{
    (void)width;
    struct lines lines = lines_of(panel);
    free(lines.items);
    return MIN(lines.count, MOST_LINES);
}

static void draw_lines(const struct panel *panel)
{
    struct area area = box_inside(panel->box);
    struct lines lines = lines_of(panel);
    int figures = panel->number < 0 ? SHARES_WIDTH / 2 : SHARES_WIDTH, room = area.width - figures;
    int phase = room > 52 ? PHASE_WIDTH : 0, meter = MAX(room - phase - 56, 0),
        words = room - phase - meter;
    for (int i = 0; i < MIN(lines.count, area.height); i++) {
        const struct line *line = &lines.items[i];
        enum role role = line->order > 1 ? ROLE_CRITICAL : ROLE_TEXT;
        draw_place(panel->frame, area_column(area, 0, words - 1), i, role, line->stack);
        draw_text(area_column(area, words, phase), i, 0, phase_role(line->phase), "%s",
                  phase_word(line->phase));
        draw_meter(area, i, words + phase, meter,
                   role == ROLE_TEXT ? phase_role(line->phase) : role, line->own);
        draw_text(area, i, room, role, "%6.0f%%", 100 * line->own);
        if (panel->number >= 0)
            draw_text(area, i, room + figures / 2, ROLE_DIM, "%7s",
                      phrase_or_dash(100 * line->all, "%.0f%%").text);
    }
    int end = draw_title(
        panel->box, panel->number < 0 ? "lines of all ranks"
                                      : phrase_or_dash(panel->number, "lines of rank %.0f").text);
    draw_edge_note(panel->box, 0, end, panel->box.width, ROLE_DIM,
                   panel->number < 0 ? "of the time" : "own  peers");
    free(lines.items);
}

const struct panel_kind lines_panel = {
    .rows = lines_rows, .draw = draw_lines, .least = 3, .view = VIEW_CODE};
