/* The worst paths of every channel that can blame one. */
#include "analysis/model/ports.h"
#include "probes/common/memory.h"
#include "tui/panels/panels.h"

enum { MOST_LINKS = 200, VALUES_WIDTH = 34 };

static bool names_cell(const struct finding *finding, const struct channel *channel,
                       struct cell cell)
{
    if (channel->ports)
        return finding_names_path(finding, channel, cell.row, cell.column);
    int to = channel->ranks[cell.row], from = channel->ranks[cell.column];
    return finding->channel_id == channel->id &&
           ((ids_contain(&finding->from, from) && ids_contain(&finding->to, to)) ||
            (finding->both_ways && ids_contain(&finding->from, to) &&
             ids_contain(&finding->to, from)));
}

static bool is_named(const struct model *model, const struct channel *channel, struct cell cell)
{
    for (int i = 0; i < MIN(model->diagnosis->findings.count, MOST_LINKS); i++)
        if (names_cell(&model->diagnosis->findings.items[i], channel, cell))
            return true;
    return false;
}

/* A slow rank makes all its paths look slow, and they would crowd out the rest. */
static bool is_a_ranks_fault(const struct model *model, const struct channel *channel,
                             struct cell cell)
{
    for (int i = 0; channel->job && i < MIN(model->diagnosis->findings.count, MOST_LINKS); i++) {
        const struct finding *finding = &model->diagnosis->findings.items[i];
        int member = finding->kind == FINDING_COMP_SLOW ? cell.column : cell.row;
        if (finding->kind <= FINDING_MIXED_SLOW && finding->job_id == channel->job->id &&
            ids_contain(&finding->ranks, channel->ranks[member]))
            return true;
    }
    return false;
}

static void add_channel(struct list *list, const struct frame *frame, const struct channel *channel,
                        int blocks)
{
    struct grid grid = grid_of(frame->model, channel, blocks);
    for (const struct cell *cell = grid.cells; cell < grid.cells + (ptrdiff_t)grid.size * grid.size;
         cell++) {
        if (cell->state != CELL_READ || is_a_ranks_fault(frame->model, channel, *cell))
            continue;
        struct row row = {selection_of_cell(channel, cell->row, cell->column), channel,
                          cell->heat + (is_named(frame->model, channel, *cell) ? 1e12 : 0), 0};
        struct selection back = selection_of_cell(channel, cell->column, cell->row);
        /* Either end may pass the filter. */
        list_offer(list, frame, row, channel->name);
        if (!selection_matches(frame->model, &row.selection, frame->screen->filter,
                               channel->name) &&
            selection_matches(frame->model, &back, frame->screen->filter, ""))
            PUSH(list->rows, list->count, row);
    }
    grid_free(&grid);
}

static double sum_known(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

/* Draws one end, and gives the trouble on its port, or for a ping on its host. */
static double draw_end(const struct frame *frame, struct area area, int line, enum role role,
                       const struct channel *channel, int member)
{
    const struct model *model = frame->model;
    struct selection selection = selection_of_cell(channel, member, member);
    const struct part *port = selection_port(model, &selection);
    const char *host = selection.host >= 0      ? model->hosts[selection.host].name
                       : channel->topology.size ? topology_name_of(&channel->topology, member)
                                                : NULL;
    int end = channel->job ? draw_text(area, line, 0, role, "%d ", selection.rank) : 0;
    end = draw_text(area, line, end, channel->job ? ROLE_DIM : role, "%s ", host ? host : "");
    if (channel->ports)
        draw_text(area, line, end, role, "%s", channel->ports[member]->name);
    else if (port)
        draw_text(area, line, end, ROLE_DIM, "%s", part_name(port).text);
    const struct part *counted = port || channel->job || channel->ports
                                     ? port
                                     : part_find(model, selection.host, PART_HOST, 0);
    return counted && !part_is_stale(model, counted) ? part_trouble(counted) : NAN;
}

static void draw_row(const struct frame *frame, struct area area, int line, const struct row *row,
                     int end_width)
{
    const struct channel *channel = row->item;
    struct cell cell = cell_at(frame->model, channel, row->selection.row, row->selection.column);
    bool named = is_named(frame->model, channel, cell), is_echo = channel_basis(channel)->is_echo;
    enum role role = named ? ROLE_CRITICAL : cell.heat >= 1 ? ROLE_WARNING : ROLE_TEXT;
    if (named)
        draw_text(area, line, 1, role, "%s", symbols_for_locale()->link_mark);
    double trouble = sum_known(draw_end(frame, area_column(area, 3, end_width - 1), line, role,
                                        channel, is_echo ? cell.row : cell.column),
                               draw_end(frame, area_column(area, 3 + end_width, end_width - 1),
                                        line, role, channel, is_echo ? cell.column : cell.row));
    int left = 3 + 2 * end_width;
    draw_text(area, line, left, role, "%11.11s %8s %5s %7s",
              isnan(cell.value) ? "no answer" : channel_phrase(channel, cell.value).text,
              cell.usual > 0 && cell.value > 0 ? phrase_times(cell.value / cell.usual).text : "-",
              phrase_or_dash(100 * cell.loss, "%.0f%%").text,
              isnan(trouble) ? "-" : phrase_number(round(trouble)).text);
    draw_text(area, line, left + VALUES_WIDTH + 2, ROLE_DIM, "%s", channel->name);
}

static void draw(struct frame *frame, struct area area)
{
    int count, end_width = MIN(MAX((area.width - VALUES_WIDTH - 16) / 2, 8), 32);
    struct channel **channels = model_channels(frame->model, &count);
    /* Each block offers its worst path, and many channels fill the list with fewer of them. */
    int blocks = count > 32 ? 16 : 32;
    struct list list = {0};
    for (int c = 0; c < count; c++)
        if (channel_basis(channels[c])->times_pairs)
            add_channel(&list, frame, channels[c], blocks);
    free(channels);
    if (!list.count && !*frame->screen->filter) {
        draw_notice_over_panels(
            frame, area,
            "No link is measured. Watch two hosts for ping, or a job with DeepEP, MC2, "
            "point-to-point calls or the C API. Collectives can blame only ranks.");
        return;
    }
    list_sort(&list, false);
    list.count = MIN(list.count, MOST_LINKS);
    draw_text(area_take(&area, 1), 0, 3, ROLE_DIM, "%-*s%-*s%11s %8s %5s %7s  channel", end_width,
              "from", end_width, "to", "took", "x usual", "loss", "errors");
    struct area below = room_for_panels(&area, list.count);
    list_place(&list, frame, area);
    for (int i = list.first; i < list.end; i++)
        draw_row(frame, area, i - list.first, &list.rows[i], end_width);
    if (list.count)
        draw_panels_of(frame, below, &list.rows[list.selected].selection);
    list_finish(&list, frame, area);
}

const struct view links_view = {.name = "Links", .hints = "", .draw = draw};
