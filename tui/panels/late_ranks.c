/* How long the others wait for each rank, as bars. Those that stand out come first. */
#include "tui/panels/panels.h"

enum { MOST_ROWS = 8, HOST_WIDTH = 12, VALUE_WIDTH = 8 };

static struct list list_ranks(const struct panel *panel)
{
    const struct job *job = panel->item;
    const struct rank_total *totals = frame_totals(panel->frame, job)->items;
    struct list list = {0};
    for (int r = 0, calm = 0; r < job->rank_count; r++) {
        double standing = rank_standing(&totals[r]);
        if ((panel->number < 0 || job->ranks[r].host == panel->number) &&
            !isnan(totals[r].caused) && (standing > 0 || calm++ < MOST_ROWS))
            list_offer(&list, panel->frame,
                       (struct row){selection_of_rank(job, r), &totals[r], standing, 0}, "");
    }
    return list;
}

static int rows(const struct panel *panel, int width)
{
    (void)width;
    struct list list = list_ranks(panel);
    free(list.rows);
    return MIN(list.count, MOST_ROWS);
}

static void draw(const struct panel *panel)
{
    const struct model *model = panel->frame->model;
    const struct job *job = panel->item;
    const struct rank_totals *totals = frame_totals(panel->frame, job);
    struct area area = box_inside(panel->box);
    struct list list = list_ranks(panel);
    list_sort(&list, false);
    double most = caused_that_matters(totals);
    int digits = snprintf(NULL, 0, "%d", job->rank_count - 1), host_width = 0;
    for (const struct row *row = list.rows; row < list.rows + list.count; row++) {
        most = fmax(most, totals->items[row->selection.rank].caused);
        if (row->selection.host >= 0 && model->host_count > 1)
            host_width =
                MAX(host_width,
                    MIN(text_width(model->hosts[row->selection.host].name), HOST_WIDTH) + 1);
    }
    int left = digits + 6 + host_width;
    for (int i = 0; i < MIN(list.count, area.height); i++) {
        struct selection selection = list.rows[i].selection;
        const struct rank_total *total = list.rows[i].item;
        enum role role = rank_role(total);
        draw_text(area, i, 0, role, "rank %-*d", digits, selection.rank);
        if (selection.host >= 0)
            draw_text(area_column(area, digits + 6, host_width - 1), i, 0, ROLE_DIM, "%s",
                      model->hosts[selection.host].name);
        draw_meter(area, i, left, area.width - left - VALUE_WIDTH,
                   role == ROLE_TEXT ? ROLE_GRAPH : role, total->caused / most);
        draw_text(area, i, area.width - VALUE_WIDTH, role, "%*s", VALUE_WIDTH,
                  phrase_total(totals, total->caused).text);
        open_on_click(panel->frame, (struct area){area.top + i, area.left, 1, area.width},
                      selection);
    }
    int end = draw_title(panel->box, "who the others wait for");
    if (panel->number < 0 && job->rank_count > area.height)
        draw_edge_note(panel->box, 0, end, panel->box.width, ROLE_DIM,
                       phrase_or_dash(job->rank_count, "of %.0f").text);
    free(list.rows);
}

const struct panel_kind late_ranks_panel = {
    .rows = rows, .draw = draw, .least = 3, .view = VIEW_RANKS};
