#include <string.h>

#include "tui/screen/layout.h"
#include "tui/screen/state.h"

enum { LONGEST_HOST_LABEL = 16 };

struct heatmap {
    const struct frame *frame;
    const struct channel *channel;
    struct area area;
    struct layout layout;
    struct grid grid;
    struct marks marks;
    int number_width, host_width;
    int cursor_row, cursor_column; /* blocks */
};

static int number_of(const struct heatmap *map, int block)
{
    int member = block * map->grid.block;
    return map->channel->network ? member : map->channel->ranks[member];
}

/* The host's name at its first block, and "" at its others. */
static const char *host_starting_at(const struct heatmap *map, int block)
{
    const struct topology *topology = &map->channel->topology;
    int member = block * map->grid.block;
    if (!topology->size ||
        (block && topology->host_of[member] == topology->host_of[member - map->grid.block]))
        return "";
    const char *name = topology_name_of(topology, member);
    return name ? name : "";
}

static void measure_labels(struct heatmap *map)
{
    const struct channel *channel = map->channel;
    int largest = 0;
    for (int i = 0; i < channel->size; i++)
        largest = MAX(largest, channel->network ? i : channel->ranks[i]);
    map->number_width = snprintf(NULL, 0, "%d", largest);
    for (int i = 0; i < channel->topology.names.count; i++)
        map->host_width = MAX(map->host_width, (int)strlen(channel->topology.names.items[i]));
    map->host_width =
        MIN(map->host_width, MIN(LONGEST_HOST_LABEL, map->area.width / 3 - map->number_width - 4));
}

static void place_cursor(struct heatmap *map)
{
    struct screen *screen = map->frame->screen;
    const struct grid *grid = &map->grid;
    if (!screen->moved_cursor) {
        /* It stays put until another cell is clearly hotter, or it would wander with the noise. */
        int last = map->channel->size - 1;
        struct cell hottest = cell_at(map->frame->model, map->channel, MIN(screen->row, last),
                                      MIN(screen->column, last));
        double to_beat = hottest.state == CELL_SELF ? -1 : fmax(1, 1.5 * hottest.heat);
        for (const struct cell *cell = grid->cells;
             cell < grid->cells + (ptrdiff_t)grid->size * grid->size; cell++) {
            if (cell->state != CELL_SELF && cell->heat > to_beat) {
                hottest = *cell;
                to_beat = fmax(1, cell->heat);
            }
        }
        screen->row = hottest.row;
        screen->column = hottest.column;
    }
    screen->last = map->channel->size - 1;
    screen->row = MIN(screen->row, screen->last);
    screen->column = MIN(screen->column, screen->last);
    screen->block = grid->block;
    map->cursor_row = screen->row / grid->block;
    map->cursor_column = screen->column / grid->block;
}

static void draw_column_labels(const struct heatmap *map)
{
    struct area area = map->area;
    int margin = map->layout.margin, width = map->layout.cell_width, free_from = 0;
    draw_text((struct area){area.top, area.left, 1, margin - 1}, 0, 1, ROLE_DIM,
              margin < 12             ? ""
              : map->channel->network ? "to:"
                                      : "waited for");
    area.width = MIN(area.width, margin + map->layout.cells.width + LONGEST_HOST_LABEL);
    for (int j = 0; j < map->grid.size; j++) {
        const char *host = host_starting_at(map, j);
        if (*host && margin + j * width >= free_from && !map->channel->network)
            free_from =
                draw_text(area, 0, margin + j * width, ROLE_DIM, "%.*s", LONGEST_HOST_LABEL, host) +
                1;
    }
    int every = (map->number_width + width) / width;
    for (int j = 0; j < map->grid.size; j += every)
        draw_text(area, 1, margin + j * width, j == map->cursor_column ? ROLE_CURSOR : ROLE_DIM,
                  "%d", number_of(map, j));
    for (int j = 0; j < map->grid.size; j++) {
        if (!map->marks.columns[j])
            continue;
        struct area label = {area.top + 1, area.left + margin + j * width, 1, width};
        draw_repeated(label, 0, 0, ROLE_TEXT, " ", width);
        int end = width > map->number_width
                      ? draw_text(label, 0, 0, ROLE_CRITICAL, "%d", number_of(map, j))
                      : 0;
        draw_text(label, 0, end, ROLE_CRITICAL, "%s", symbols_for_locale()->column_mark);
    }
}

static void draw_row_labels(const struct heatmap *map)
{
    int margin = map->layout.margin;
    struct area area = {map->layout.cells.top, map->area.left, map->layout.cells.height, margin};
    for (int i = 0; i < map->grid.size; i++) {
        int row = i * map->layout.cell_height;
        enum role role = map->marks.rows[i]     ? ROLE_CRITICAL
                         : i == map->cursor_row ? ROLE_CURSOR
                                                : ROLE_DIM;
        draw_text(area, row, 1, ROLE_DIM, "%.*s", MAX(map->host_width, 0),
                  host_starting_at(map, i));
        draw_text(area, row, margin - map->number_width - 1, role, "%*d%s", map->number_width,
                  number_of(map, i), map->marks.rows[i] ? symbols_for_locale()->row_mark : "");
    }
}

static void draw_cell(const struct heatmap *map, int i, int j)
{
    const struct cell *cell = &map->grid.cells[i * map->grid.size + j];
    int width = map->layout.cell_width, height = map->layout.cell_height;
    int filled = width > 2 ? width - 1 : width, top = i * height, left = j * width;
    int level = map->frame->screen->absolute ? absolute_level(cell, &map->grid, map->channel)
                                             : heat_level(cell);
    enum role role = cell->state == CELL_READ   ? (enum role)(ROLE_HEAT + level)
                     : cell->state == CELL_SELF ? ROLE_DIM
                                                : ROLE_MISSING;
    struct area cells = map->layout.cells;
    int middle_row = top + (height - 1) / 2, middle = left + (filled - 1) / 2;
    if (cell->state == CELL_READ)
        for (int row = top; row < top + height; row++)
            draw_repeated(cells, row, left, role, cell_symbol(cell, level), filled);
    else
        draw_text(cells, middle_row, middle, role, "%s", cell_symbol(cell, level));
    bool linked = map->marks.cells[i * map->grid.size + j];
    bool selected = i == map->cursor_row && j == map->cursor_column;
    if (selected && filled > 1) {
        draw_text(cells, middle_row, left, ROLE_CURSOR, "[");
        draw_text(cells, middle_row, left + filled - 1, ROLE_CURSOR, "]");
    }
    if (linked || (selected && filled == 1))
        draw_text(cells, middle_row, middle, selected ? ROLE_CURSOR : ROLE_CRITICAL, "%s",
                  linked ? symbols_for_locale()->link_mark : "+");
}

static void describe_cell(struct strings *lines, const struct heatmap *map, const struct cell *cell)
{
    static const char *const states[] = {[CELL_SELF] = "itself",
                                         [CELL_IDLE] = "no traffic",
                                         [CELL_MISSING] = "not read",
                                         [CELL_STALE] = "stale: nothing new has come"};
    const struct channel *channel = map->channel;
    struct phrase row, column;
    strings_addf(lines,
                 channel->network                     ? "%s to %s"
                 : strcmp(channel->noun, "rank") != 0 ? "%s waited for %s"
                                                      : "rank %s waited for rank %s",
                 member_label(map->frame->model, channel, cell->row, &row),
                 member_label(map->frame->model, channel, cell->column, &column));
    if (cell->state != CELL_READ) {
        strings_add(lines, states[cell->state]);
        return;
    }
    struct buffer text = {0};
    buffer_printf(&text, "%s",
                  isnan(cell->value) ? "no answer" : channel_phrase(channel, cell->value).text);
    if (cell->usual > 0 && cell->value > 0)
        buffer_printf(&text, ", %s x the usual", phrase_times(cell->value / cell->usual).text);
    strings_take(lines, &text);
    if (channel->network)
        strings_addf(lines, "%.0f%% lost", 100 * cell->loss);
    else if (channel->window.span)
        strings_addf(lines, "in a window of %s", phrase_time((double)channel->window.span).text);
    if (map->grid.block > 1)
        strings_addf(lines, "the worst of %d x %d", map->grid.block, map->grid.block);
}

static void draw_legend(const struct heatmap *map, struct area panel, int row)
{
    const struct symbols *symbols = symbols_for_locale();
    const struct channel *channel = map->channel;
    const struct grid *grid = &map->grid;
    bool absolute = map->frame->screen->absolute && !isnan(grid->most),
         falling = channel->unit->is_bandwidth;
    int column = draw_text(
        panel, row, 0, ROLE_DIM, "%s ",
        absolute ? channel_phrase(channel, falling ? grid->most : grid->least).text : "usual");
    for (int level = 0; level < HEAT_LEVELS; level++, column += 2)
        draw_repeated(panel, row, column, (enum role)(ROLE_HEAT + level), symbols->heat[level], 2);
    draw_text(panel, row++, column, ROLE_DIM, " %s",
              absolute ? channel_phrase(channel, falling ? grid->least : grid->most).text : "slow");
    if (absolute)
        draw_text(panel, row++, 0, ROLE_DIM, "absolute scale");
    else if (!isnan(grid->most))
        draw_text(panel, row++, 0, ROLE_DIM, "from %s to %s",
                  channel_phrase(channel, grid->least).text,
                  channel_phrase(channel, grid->most).text);
    draw_text(panel, row++, 0, ROLE_DIM, "%s slow rank  %s slow link", symbols->column_mark,
              symbols->link_mark);
    draw_text(panel, row, 0, ROLE_DIM, "%s not read   %s stale", symbols->missing, symbols->stale);
}

static void draw_panel(const struct heatmap *map)
{
    struct area panel = map->layout.panel;
    struct strings lines = {0};
    describe_cell(&lines, map,
                  &map->grid.cells[map->cursor_row * map->grid.size + map->cursor_column]);
    if (map->layout.panel_is_below) {
        draw_text(panel, 0, 0, ROLE_TEXT, "%s: %s", lines.items[0], lines.items[1]);
    } else {
        for (int i = 0; i < lines.count; i++)
            draw_text(panel, i, 0, i ? ROLE_TEXT : ROLE_TITLE, "%s", lines.items[i]);
        draw_legend(map, panel, 5);
    }
    strings_free(&lines);
}

void heatmap_draw(const struct frame *frame, struct area area)
{
    struct heatmap map = {.frame = frame, .channel = frame->channel, .area = area};
    measure_labels(&map);
    int label_width = map.host_width + map.number_width;
    map.grid = grid_of(frame->model, map.channel, layout_heatmap(area, label_width, 0).most_blocks);
    map.layout = layout_heatmap(area, label_width, map.grid.size);
    map.marks = marks_of(frame->model, map.channel, &map.grid);
    place_cursor(&map);
    draw_column_labels(&map);
    draw_row_labels(&map);
    for (int i = 0; i < map.grid.size; i++)
        for (int j = 0; j < map.grid.size; j++)
            draw_cell(&map, i, j);
    draw_panel(&map);
    marks_free(&map.marks);
    grid_free(&map.grid);
}
