/* The heatmap view: which channel it shows, its zoom and its cursor. */
#include "tui/views/heatmap.h"

#include <stdlib.h>
#include <string.h>

#include "tui/panels/panels.h"
#include "tui/widgets/map.h"

enum { WIDE_ENOUGH = 76, ROOM_FOR_TWO = 126, LEAST_SIDE = 32, BELOW_ROWS = 5, MOST_ZOOM = 20 };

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
           (screen->has_chosen && channel->id == screen->states[VIEW_HEATMAP].channel_id);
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
        frame->screen->states[VIEW_HEATMAP].zoom = 0;
    }
    free(channels);
    return showing;
}

const struct channel *heatmap_channel(struct frame *frame, int step)
{
    return choose_channel(frame, step).channel;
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

static void move_cursor(struct map *map, struct frame *frame)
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
}

/* Gives the column after its title. */
static int draw_boxed(const struct map *map, struct area box)
{
    struct buffer title = {0};
    write_channel_title(&title, map->frame->model, map->channel);
    draw_box(box, ROLE_BORDER);
    int end = draw_title(box, title.data);
    buffer_free(&title);
    map_draw(map);
    map_draw_key(map, box);
    return end;
}

static void draw_partner(const struct map *map, const struct channel *partner, struct area box)
{
    struct map other = map_new(map->frame, partner, box);
    other.grid = map->grid;
    other.cursor_row = map->cursor_row;
    other.cursor_column = map->cursor_column;
    map_fill(&other);
    draw_boxed(&other, box);
    map_free(&other);
}

static void draw(struct frame *frame, struct area area)
{
    struct showing showing = choose_channel(frame, frame->request.channel);
    const struct channel *channel = showing.channel;
    if (!channel) {
        draw_panels_of(frame, area, &NO_SELECTION);
        return;
    }
    frame->state->channel_id = channel->id;
    const struct channel *partner = area.width >= ROOM_FOR_TWO ? partner_of(channel) : NULL;
    int side = area.width >= WIDE_ENOUGH && !partner ? MAX(area.width / 4, LEAST_SIDE) : 0;
    struct area box = area_column(area, 0, (area.width - side) / (partner ? 2 : 1));
    box.height -= side ? 0 : MIN(MAX(area.height / 5, BELOW_ROWS), area.height / 2);
    struct map map = map_new(frame, channel, box);
    move_cursor(&map, frame);
    if (!side)
        box.height = MAP_HEADING_ROWS + map.layout.cells.height + 1;
    char place[32];
    snprintf(place, sizeof place, "%d of %d", showing.index + 1, showing.count);
    draw_edge_note(box, 0, draw_boxed(&map, box), box.width, ROLE_DIM,
                   showing.count > 1 ? place : "");
    if (partner)
        draw_partner(&map, partner,
                     (struct area){box.top, box.left + box.width, box.height, box.width});
    map_free(&map);
    area_take(&area, side ? 0 : box.height);
    struct selection shown = frame->screen->shown;
    struct panels panels = {.frame = frame};
    panels_add_path(&panels, &shown);
    if (channel->job)
        panels_add(&panels, &late_ranks_panel, channel->job, -1);
    panels_add(&panels, &host_map_panel, NULL, 0);
    panels_add(&panels, &pace_panel, channel->job ? life_of(frame->model, channel->job->id) : NULL,
               0);
    panels_fill(&panels, area_column(area, side ? box.width : 0, area.width), false);
    panels_draw(&panels, -1);
}

const struct view heatmap_view = {
    .name = "Heatmap", .hints = "+/- zoom|c channel|a scale", .draw = draw};
