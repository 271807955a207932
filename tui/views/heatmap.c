/* The heatmap view: which channel it shows, its zoom and its cursor. */
#include <stdlib.h>
#include <string.h>

#include "tui/views/devices.h"
#include "tui/views/map.h"
#include "tui/views/widgets.h"

enum {
    WIDE_ENOUGH = 76,
    ROOM_FOR_TWO = 126,
    FACTS_ROWS = 5,
    LEAST_EQUIPMENT_ROWS = 4,
    MOST_ZOOM = 20
};

struct showing {
    const struct channel *channel;
    int index, count;
};

/* More for a channel that shows more of the selection. */
static int suitability(const struct frame *frame, const struct channel *channel)
{
    const struct screen *screen = frame->screen;
    const struct selection *selection = &screen->selection;
    bool has_rank = channel->job && channel->job->id == selection->job_id && selection->rank >= 0 &&
                    channel_position(channel, selection->rank) >= 0;
    if (!screen->has_chosen && has_rank && channel->overview && selection->row < 0)
        return 8; /* it shows all the ranks */
    return 4 * (channel->id == selection->channel_id) + 2 * has_rank +
           (screen->has_chosen && channel->id == frame->state->channel_id);
}

static struct showing choose_channel(struct frame *frame, int step)
{
    struct showing showing = {0};
    struct channel **channels = model_channels(frame->model, &showing.count);
    for (int i = 0, best = 0; i < showing.count; i++) {
        int score = suitability(frame, channels[i]);
        showing.index = score > best ? i : showing.index;
        best = MAX(best, score);
    }
    if (showing.count)
        showing.channel =
            channels[showing.index = (showing.index + step + showing.count) % showing.count];
    if (showing.count && step) {
        struct selection selection = frame->screen->selection;
        selection.channel_id = showing.channel->id;
        selection.row = selection.column = -1;
        screen_choose(frame->screen, selection);
        frame->state->zoom = 0;
    }
    free(channels);
    return showing;
}

static const struct channel *partner_of(const struct channel *channel)
{
    const char *wanted = !strcmp(channel->name, "dispatch")  ? "combine"
                         : !strcmp(channel->name, "combine") ? "dispatch"
                                                             : "";
    for (int c = 0; *wanted && channel->job && c < channel->job->channel_count; c++) {
        const struct channel *other = channel->job->channels[c];
        if (!strcmp(other->name, wanted) && other->size == channel->size &&
            !memcmp(other->ranks, channel->ranks, (size_t)channel->size * sizeof(int)))
            return other;
    }
    return NULL;
}

static int selected_member(const struct frame *frame, const struct channel *channel)
{
    const struct screen *screen = frame->screen;
    const struct selection *selection = &screen->selection;
    for (int i = 0; frame->request.focuses && *screen->filter && i < channel->size; i++) {
        struct selection own = selection_of_cell(channel, i, i);
        if (selection_matches(frame->model, &own, screen->filter, ""))
            return i;
    }
    if (selection->row >= 0 && selection->channel_id == channel->id)
        return -1;
    bool is_ours = channel->job ? selection->rank >= 0 && selection->job_id == channel->job->id
                                : selection->host >= 0;
    return is_ours ? channel_position(channel, channel->job ? selection->rank : selection->host)
                   : -1;
}

/* Gives false where the selection has no place in this channel. */
static bool find_cursor(const struct frame *frame, const struct channel *channel,
                        struct cell *cursor)
{
    const struct selection *selection = &frame->screen->selection;
    int member = selected_member(frame, channel);
    *cursor = (struct cell){.column = MIN(1, channel->size - 1)};
    if (member >= 0) /* a neighbour's wait for it, which stays in sight at any zoom */
        *cursor = (struct cell){.row = member ? member - 1 : cursor->column, .column = member};
    else if (selection->row >= 0 && selection->channel_id == channel->id)
        *cursor = (struct cell){.row = MIN(selection->row, channel->size - 1),
                                .column = MIN(selection->column, channel->size - 1)};
    else
        return false;
    return true;
}

static int scrolled(int first, int member, const struct map *map, bool centres)
{
    const struct grid *grid = &map->grid;
    int block = member / grid->block, blocks = (map->channel->size + grid->block - 1) / grid->block;
    first = first / grid->block;
    if (centres || block < first - 1 || block > first + grid->size)
        first = block - grid->size / 2;
    return MAX(MIN(MAX(MIN(first, block), block - grid->size + 1), blocks - grid->size), 0) *
           grid->block;
}

/* Applies the zoom and the arrows, and brings the cursor into sight. */
static void place_grid(struct map *map, struct frame *frame, struct cell *cursor)
{
    const struct request *request = &frame->request;
    struct view_state *state = frame->state;
    struct grid *grid = &map->grid;
    int size = map->channel->size,
        fitting = grid_block_to_fit(map->channel, map->layout.most_blocks);
    int deepest = __builtin_ctz((unsigned)fitting);
    state->zoom = request->focuses ? MOST_ZOOM
                  : request->zoom  ? MAX(MIN(state->zoom, deepest) + request->zoom, 0)
                                   : state->zoom;
    grid->block = fitting >> MIN(state->zoom, deepest);
    grid->size = MIN((size + grid->block - 1) / grid->block, map->layout.most_blocks);
    cursor->row = (int)MAX(
        MIN(cursor->row + (int64_t)rows_to_move(frame, grid->size) * grid->block, size - 1), 0);
    cursor->column = MAX(MIN(cursor->column + request->right * grid->block, size - 1), 0);
    bool centres = request->focuses || request->zoom;
    grid->first_row = state->first = scrolled(state->first, cursor->row, map, centres);
    grid->first_column = state->first_column =
        scrolled(state->first_column, cursor->column, map, centres);
}

static struct cell hottest_in(const struct grid *grid, struct cell hottest)
{
    for (const struct cell *cell = grid->cells;
         cell < grid->cells + (ptrdiff_t)grid->size * grid->size; cell++)
        if (cell->state == CELL_READ && cell->heat > fmax(hottest.heat, 1))
            hottest = *cell;
    return hottest;
}

static struct cell move_cursor(struct map *map, struct frame *frame)
{
    const struct request *request = &frame->request;
    struct screen *screen = frame->screen;
    struct cell cursor;
    bool is_placed = find_cursor(frame, map->channel, &cursor);
    place_grid(map, frame, &cursor);
    map_fill(map);
    const struct grid *grid = &map->grid;
    const struct cell *clicked =
        request->clicks ? map_cell_under(map, request->row, request->column) : NULL;
    if (clicked)
        cursor = *clicked;
    else if (!is_placed && !request->down && !request->right)
        cursor = hottest_in(grid, cursor);
    map->cursor_row = grid_block_of(grid, grid->first_row, cursor.row);
    map->cursor_column = grid_block_of(grid, grid->first_column, cursor.column);
    if (grid->block > 1 && (!is_placed || request->down || request->right))
        cursor = grid->cells[map->cursor_row * grid->size + map->cursor_column];
    struct selection selection = selection_of_cell(map->channel, cursor.row, cursor.column);
    screen->shown = selection;
    screen->shown.finding = screen->selection.finding;
    if (clicked || request->down || request->right || (request->focuses && *screen->filter))
        screen_choose(screen, selection);
    else if (request->zoom)
        screen_choose(screen, screen->shown);
    return cell_at(frame->model, map->channel, cursor.row, cursor.column);
}

static int draw_title(const struct map *map, struct area area, enum role role)
{
    struct buffer title = {0};
    write_channel_title(&title, map->frame->model, map->channel);
    int end = draw_text(area, 0, 1, role, "%s", title.data);
    buffer_free(&title);
    return end;
}

static int right_edge(const struct map *map)
{
    return map->layout.cells.left + map->layout.cells.width + 1;
}

/* Gives the column after it. */
static int draw_partner(const struct map *map, const struct channel *partner, struct area area)
{
    struct map other = map_new(map->frame, partner, area);
    other.grid = map->grid;
    other.cursor_row = map->cursor_row;
    other.cursor_column = map->cursor_column;
    map_fill(&other);
    draw_title(&other, area, ROLE_TEXT);
    map_draw(&other);
    map_free(&other);
    return right_edge(&other);
}

static void draw_waiting(const struct frame *frame, struct area area)
{
    const struct model *model = frame->model;
    int hosts = model_count_hosts(model), answered = hosts;
    for (int h = 0; h < model->host_count; h++)
        answered -= model->hosts[h].state == HOST_CONNECTING;
    if (answered < hosts) {
        struct area progress = area_take(&area, 2);
        int end =
            draw_text(progress, 0, 2, ROLE_TEXT, "connecting: %d of %d hosts ", answered, hosts);
        draw_meter(progress, 0, end, MIN(progress.width - end - 1, 40), ROLE_KEY,
                   (double)answered / hosts);
    }
    draw_equipment(frame, area);
}

static void draw(struct frame *frame, struct area area)
{
    struct showing showing = choose_channel(frame, frame->request.channel);
    const struct channel *channel = showing.channel;
    if (!channel) {
        draw_waiting(frame, area);
        return;
    }
    frame->state->channel_id = channel->id;
    int spare = area.height - MAX(MAP_HEADING_ROWS + channel->size, 2 * FACTS_ROWS + 1);
    if (!channel->job && spare >= LEAST_EQUIPMENT_ROWS)
        draw_equipment(frame, area_take(&area, 1 - spare));
    bool has_panel = area.width >= WIDE_ENOUGH;
    struct area below = area_take(&area, has_panel ? 0 : -2);
    int room = area.width - (has_panel ? PANEL_WIDTH : 0);
    const struct channel *partner = area.width >= ROOM_FOR_TWO ? partner_of(channel) : NULL;
    struct map map = map_new(frame, channel, area_column(area, 0, partner ? room / 2 : room));
    struct cell cursor = move_cursor(&map, frame);
    int end = draw_title(&map, area, ROLE_TITLE), left = right_edge(&map);
    if (showing.count > 1)
        end = draw_text(area, 0, end, ROLE_DIM, "  %d of %d", showing.index + 1, showing.count);
    map_draw(&map);
    if (partner)
        left = draw_partner(&map, partner,
                            area_column(area, MIN(MAX(left, end + 1), room / 2), room / 2));
    struct area panel = area_column(area, MIN(left + 1, room + 1),
                                    MAX(PANEL_WIDTH - 1, MIN(area.width - left - 2, 44)));
    area_take(&panel, 1);
    draw_cell_facts(frame, has_panel ? panel : area_column(below, 1, below.width), 0, channel,
                    cursor);
    area_take(&panel, FACTS_ROWS);
    if (has_panel)
        map_draw_legend(&map, panel);
    map_free(&map);
}

static int rows_used(struct frame *frame, int height)
{
    const struct channel *channel = choose_channel(frame, 0).channel;
    if (!channel || !channel->job || frame->state->zoom || frame->request.zoom ||
        frame->request.focuses)
        return height;
    int room = MAX(height - MAP_HEADING_ROWS, 1), each = draw_can_halve() ? 2 : 1;
    int block = grid_block_to_fit(channel, room * each),
        blocks = (channel->size + block - 1) / block;
    return MAX(MAP_HEADING_ROWS + (blocks > room ? (blocks + 1) / 2 : blocks), 2 * FACTS_ROWS + 1);
}

const struct view heatmap_view = {
    .name = "Heatmap", .hints = "+/- zoom|c channel|a scale", .draw = draw, .rows_used = rows_used};
