/* Where ranks stand now: one rank's stack, or all ranks grouped by theirs, the odd ones first. */
#include "probes/common/memory.h"
#include "tui/panels/panels.h"

enum { MOST_GROUPS = 64, MOST_SHOWN = 8, GROUP_FRAMES = 4, STACK_FRAMES = 16 };

/* The innermost frame, and then the user's. Returns the rows that they take. */
static int draw_stack(const struct frame *frame, struct area area, uint32_t stack, int most)
{
    const struct stack_tree *tree = &frame->model->stacks;
    bool has_all = frame->screen->states[VIEW_CODE].zoom > 0 || !tree_at(tree, stack)->user;
    int row = 0;
    for (; stack && row < most; stack = tree_at(tree, stack)->caller) {
        bool is_users = tree_at(tree, stack)->user == stack;
        if (is_users || has_all || !row)
            draw_place(frame, area, row++, is_users ? ROLE_TEXT : ROLE_DIM, stack);
    }
    return row;
}

static struct phrase phrase_still(int64_t still)
{
    struct phrase phrase = {""};
    if (still >= 2 * SECOND)
        snprintf(phrase.text, sizeof phrase.text, "here for %.30s",
                 phrase_time((double)still).text);
    return phrase;
}

static const struct rank_code *code_of(const struct panel *panel)
{
    return job_code_rank(&((const struct job *)panel->item)->code, panel->number);
}

static int draw_own(const struct panel *panel, struct area area)
{
    const struct rank_code *code = code_of(panel);
    return code->problem ? draw_wrapped(area, 0, 0, ROLE_WARNING,
                                        tree_text(&panel->frame->model->stacks, code->problem))
                         : draw_stack(panel->frame, area, code->last, STACK_FRAMES);
}

/* A running rank's stack changes with each sample, and the box must not. */
static int stack_rows(const struct panel *panel, int width)
{
    int rows = draw_own(panel, (struct area){.width = width});
    return code_of(panel)->problem || code_of(panel)->still >= 2 * SECOND ? rows
           : rows                                                         ? GROUP_FRAMES
                                                                          : 0;
}

static void draw_rank_stack(const struct panel *panel)
{
    draw_title_note(
        panel->box,
        draw_title(panel->box, phrase_or_dash(panel->number, "stack of rank %.0f").text), ROLE_DIM,
        phrase_still(code_of(panel)->still).text);
    draw_own(panel, box_inside(panel->box));
}

const struct panel_kind stack_panel = {
    .rows = stack_rows, .draw = draw_rank_stack, .least = 2, .view = VIEW_CODE};

struct group {
    uint32_t stack;
    struct ids ranks;
    int64_t still; /* the least */
    bool is_named;
};

static int oddest_first(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return a->is_named != b->is_named         ? b->is_named - a->is_named
           : a->ranks.count != b->ranks.count ? a->ranks.count - b->ranks.count
                                              : a->ranks.items[0] - b->ranks.items[0];
}

/* Ranks that a finding names are never crowded out. */
static int gather(const struct panel *panel, struct group groups[MOST_GROUPS])
{
    const struct job *job = panel->item;
    const struct rank_total *totals = frame_totals(panel->frame, job)->items;
    int count = 0;
    for (int is_named = 1; is_named >= 0; is_named--) {
        for (int r = 0; r < job->rank_count; r++) {
            const struct rank_code *code = job_code_rank(&job->code, r);
            if (!code->last || totals[r].is_named != is_named)
                continue;
            int at = 0;
            while (at < count &&
                   (groups[at].stack != code->last || groups[at].is_named != is_named))
                at++;
            if (at == MOST_GROUPS)
                continue;
            if (at == count)
                groups[count++] =
                    (struct group){code->last, .still = code->still, .is_named = is_named};
            ids_add(&groups[at].ranks, r);
            groups[at].still = MIN(groups[at].still, code->still);
        }
    }
    qsort(groups, (size_t)count, sizeof *groups, oddest_first);
    return count;
}

static int draw_each_group(const struct panel *panel, struct area area, int *count)
{
    struct group groups[MOST_GROUPS];
    int rows = 0;
    *count = gather(panel, groups);
    int frames = area.height
                     ? MIN(MAX(area.height / MAX(MIN(*count, MOST_SHOWN), 1) - 1, 2), STACK_FRAMES)
                     : GROUP_FRAMES;
    for (int i = 0; i < MIN(*count, MOST_SHOWN); i++) {
        struct buffer ranks = {0};
        ids_describe(&ranks, "rank", &groups[i].ranks);
        struct area heading = area_take(&area, 1);
        int end = draw_text(heading, 0, 0, groups[i].is_named ? ROLE_CRITICAL : ROLE_TITLE, "%s",
                            ranks.data);
        draw_title_note(heading, end + 1, ROLE_DIM, phrase_still(groups[i].still).text);
        open_on_click(panel->frame, heading,
                      selection_of_rank(panel->item, groups[i].ranks.items[0]));
        int used =
            draw_stack(panel->frame, area_column(area, 2, area.width), groups[i].stack, frames);
        area_take(&area, used);
        rows += 1 + used;
        buffer_free(&ranks);
    }
    for (int i = 0; i < *count; i++)
        ids_free(&groups[i].ranks);
    return rows;
}

static int groups_rows(const struct panel *panel, int width)
{
    return draw_each_group(panel, (struct area){.width = width}, &(int){0});
}

static void draw_groups(const struct panel *panel)
{
    int count;
    draw_each_group(panel, box_inside(panel->box), &count);
    draw_edge_note(
        panel->box, 0, draw_title(panel->box, "where the ranks stand"), panel->box.width, ROLE_DIM,
        count < 2
            ? ""
            : phrase_or_dash(count, count < MOST_GROUPS ? "%.0f stacks" : "%.0f stacks or more")
                  .text);
}

const struct panel_kind stack_groups_panel = {
    .rows = groups_rows, .draw = draw_groups, .least = 6, .view = VIEW_CODE};
