#include "tui/views/map.h"

#include <string.h>

#include "probes/common/memory.h"

enum { LONGEST_HOST_LABEL = 16 };

static int number_of(const struct map *map, int member)
{
    return channel_joins_hosts(map->channel) ? member : map->channel->ranks[member];
}

/* The host's name where it differs from that of the member `step` before, and otherwise "". */
static const char *host_starting_at(const struct map *map, int member, int step)
{
    const struct topology *topology = &map->channel->topology;
    if (!topology->size || (step && topology->host_of[member] == topology->host_of[member - step]))
        return "";
    const char *name = topology_name_of(topology, member);
    return name ? name : "";
}

struct map map_new(const struct frame *frame, const struct channel *channel, struct area area)
{
    struct map map = {.frame = frame, .channel = channel, .area = area};
    int largest = 0;
    for (int i = 0; i < channel->size; i++)
        largest = MAX(largest, number_of(&map, i));
    map.number_width = snprintf(NULL, 0, "%d", largest);
    for (int i = 0; i < channel->topology.names.count; i++)
        map.host_width = MAX(map.host_width, (int)strlen(channel->topology.names.items[i]));
    map.host_width =
        MAX(MIN(map.host_width, MIN(LONGEST_HOST_LABEL, area.width / 3 - map.number_width - 3)), 0);
    map.layout = layout_heatmap(area, map.host_width + map.number_width, draw_can_halve(), 0);
    return map;
}

void map_fill(struct map *map)
{
    map->layout = layout_heatmap(map->area, map->host_width + map->number_width, draw_can_halve(),
                                 map->grid.size);
    grid_fill(&map->grid, map->frame->model, map->channel);
    map->marks = marks_of(map->frame->model, map->channel, &map->grid);
}

void map_free(struct map *map)
{
    marks_free(&map->marks);
    grid_free(&map->grid);
}

const struct cell *map_cell_under(const struct map *map, int row, int column)
{
    const struct layout *layout = &map->layout;
    if (!area_holds(layout->cells, row, column))
        return NULL;
    row -= layout->cells.top;
    int i = layout->cell_height ? row / layout->cell_height : 2 * row;
    const struct cell *cell =
        &map->grid.cells[i * map->grid.size + (column - layout->cells.left) / layout->cell_width];
    bool is_lower_worse =
        !layout->cell_height && i + 1 < map->grid.size && cell[map->grid.size].heat > cell->heat;
    return is_lower_worse ? cell + map->grid.size : cell;
}

static void draw_column_labels(const struct map *map)
{
    struct area area = map->area;
    const struct grid *grid = &map->grid;
    bool joins_hosts = channel_joins_hosts(map->channel);
    int margin = map->layout.margin, width = map->layout.cell_width, free_from = 0;
    area_take(&area, 1);
    draw_text(area_column(area, 0, margin - 1), 0, 1, ROLE_DIM,
              joins_hosts   ? "to"
              : margin < 12 ? ""
                            : "waited for");
    area.width = MIN(area.width, margin + map->layout.cells.width + 1);
    for (int j = 0; j < grid->size && !joins_hosts; j++) {
        const char *host =
            host_starting_at(map, grid->first_column + j * grid->block, j ? grid->block : 0);
        int left = margin + j * width, room = MIN(text_width(host), LONGEST_HOST_LABEL);
        if (*host && left >= free_from && (!j || left + room <= area.width))
            free_from =
                draw_text(area_column(area, 0, left + room), 0, left, ROLE_DIM, "%s", host) + 1;
    }
    int every = (map->number_width + width) / width;
    for (int j = 0; j < grid->size; j += every) {
        bool is_crowded = margin + j * width + map->number_width > area.width;
        for (int k = j; k < MIN(j + every, grid->size) && every > 1; k++)
            is_crowded |= map->marks.columns[k];
        if (!is_crowded)
            draw_text(area, 1, margin + j * width, j == map->cursor_column ? ROLE_CURSOR : ROLE_DIM,
                      "%d", number_of(map, grid->first_column + j * grid->block));
    }
    for (int j = 0; j < grid->size; j++) {
        struct area label = area_column(area, margin + j * width, width);
        int end = map->marks.columns[j] && width > map->number_width
                      ? draw_text(label, 1, 0, ROLE_CRITICAL, "%d",
                                  number_of(map, grid->first_column + j * grid->block))
                      : 0;
        if (map->marks.columns[j])
            draw_text(label, 1, end, ROLE_CRITICAL, "%s", symbols_for_locale()->column_mark);
    }
}

static void draw_row_labels(const struct map *map)
{
    const struct grid *grid = &map->grid;
    int margin = map->layout.margin, step = map->layout.cell_height ? 1 : 2;
    struct area area = {map->layout.cells.top, map->area.left, map->layout.cells.height, margin};
    for (int i = 0; i < grid->size; i += step) {
        int last = MIN(i + step, grid->size) - 1,
            row = step == 1 ? i * map->layout.cell_height : i / 2;
        int own = map->marks.rows[last] || last == map->cursor_row ? last : i;
        own = map->marks.rows[i] ? i : own;
        enum role role = map->marks.rows[own]     ? ROLE_CRITICAL
                         : own == map->cursor_row ? ROLE_CURSOR
                                                  : ROLE_DIM;
        draw_text(
            area_column(area, 1, map->host_width), row, 0, ROLE_DIM, "%s",
            host_starting_at(map, grid->first_row + i * grid->block, i ? step * grid->block : 0));
        draw_text(area, row, margin - map->number_width - 1, role, "%*d%s", map->number_width,
                  number_of(map, grid->first_row + own * grid->block),
                  map->marks.rows[own] ? symbols_for_locale()->row_mark : "");
    }
}

static int level_of(const struct map *map, const struct cell *cell)
{
    return map->frame->screen->absolute ? absolute_level(cell, &map->grid, map->channel)
                                        : block_level(cell, &map->grid);
}

static enum role half_role(const struct map *map, int i, int j, const bool *matches)
{
    const struct cell *cell = i < map->grid.size ? &map->grid.cells[i * map->grid.size + j] : NULL;
    if (!cell || cell->state <= CELL_IDLE || !(matches[i] || matches[map->grid.size + j]))
        return ROLE_TEXT;
    int level = level_of(map, cell);
    return cell->state != CELL_READ ? ROLE_MISSING
           : level                  ? (enum role)(ROLE_HEAT + level)
                                    : ROLE_CALM;
}

static void draw_cell(const struct map *map, int i, int j, const bool *matches)
{
    const struct cell *cell = &map->grid.cells[i * map->grid.size + j];
    int width = map->layout.cell_width, height = map->layout.cell_height,
        level = level_of(map, cell);
    int filled = width > 2 ? width - 1 : width, top = i * height, left = j * width;
    struct area cells = map->layout.cells;
    for (int column = left; !height && i % 2 == 0 && column < left + width; column++)
        draw_halves(cells, i / 2, column, half_role(map, i, j, matches),
                    half_role(map, i + 1, j, matches));
    if (!height || !(matches[i] || matches[map->grid.size + j]))
        return;
    for (int row = top; cell->state == CELL_READ && row < top + height; row++)
        draw_repeated(cells, row, left, (enum role)(ROLE_HEAT + level), cell_symbol(cell, level),
                      filled);
    if (cell->state != CELL_READ)
        draw_text(cells, top + (height - 1) / 2, left + (filled - 1) / 2,
                  cell->state == CELL_SELF ? ROLE_DIM : ROLE_MISSING, "%s",
                  cell_symbol(cell, level));
}

static void draw_marks(const struct map *map, int i, int j)
{
    int width = map->layout.cell_width, height = map->layout.cell_height;
    int filled = width > 2 ? width - 1 : width, left = j * width,
        row = height ? i * height + (height - 1) / 2 : i / 2;
    bool linked = map->marks.cells[i * map->grid.size + j],
         selected = i == map->cursor_row && j == map->cursor_column;
    if (selected && filled > 1) {
        draw_text(map->layout.cells, row, left, ROLE_CURSOR, "[");
        draw_text(map->layout.cells, row, left + filled - 1, ROLE_CURSOR, "]");
    }
    if (linked || (selected && filled == 1))
        draw_text(map->layout.cells, row, left + (filled - 1) / 2,
                  linked ? ROLE_CRITICAL : ROLE_CURSOR, "%s",
                  linked ? symbols_for_locale()->link_mark : "+");
}

/* For each block of the rows, then of the columns: whether the filter lets it through. */
static bool *blocks_in_filter(const struct map *map)
{
    const struct grid *grid = &map->grid;
    bool *matches = NEW(bool, 2 * (size_t)grid->size);
    for (int member = 0; member < map->channel->size; member++) {
        struct selection selection = selection_of_cell(map->channel, member, member);
        int i = grid_block_of(grid, grid->first_row, member),
            j = grid_block_of(grid, grid->first_column, member);
        if (MAX(i, j) < 0 ||
            !selection_matches(map->frame->model, &selection, map->frame->screen->filter, ""))
            continue;
        matches[MAX(i, 0)] |= i >= 0;
        matches[grid->size + MAX(j, 0)] |= j >= 0;
    }
    return matches;
}

void map_draw(const struct map *map)
{
    bool *matches = blocks_in_filter(map);
    draw_column_labels(map);
    draw_row_labels(map);
    for (int i = 0; i < map->grid.size; i++)
        for (int j = 0; j < map->grid.size; j++)
            draw_cell(map, i, j, matches);
    for (int i = 0; i < map->grid.size; i++)
        for (int j = 0; j < map->grid.size; j++)
            draw_marks(map, i, j);
    free(matches);
}

static void draw_scale(const struct map *map, struct area area, int column)
{
    for (int i = 0; i < 2 * HEAT_LEVELS; i++) {
        enum role role = (enum role)(ROLE_HEAT + i / 2), solid = i < 2 ? ROLE_CALM : role;
        if (map->layout.cell_height)
            draw_text(area, 0, column + i, role, "%s", symbols_for_locale()->heat[i / 2]);
        else
            draw_halves(area, 0, column + i, solid, solid);
    }
}

void map_draw_legend(const struct map *map, struct area area)
{
    const struct symbols *symbols = symbols_for_locale();
    const struct channel *channel = map->channel;
    const struct grid *grid = &map->grid;
    bool absolute = map->frame->screen->absolute && !isnan(grid->most),
         falling = channel->unit->is_bandwidth;
    int column = draw_text(
        area, 0, 0, ROLE_DIM, "%s ",
        absolute ? channel_phrase(channel, falling ? grid->most : grid->least).text : "usual");
    draw_scale(map, area, column);
    draw_text(area, 0, column + 2 * HEAT_LEVELS, ROLE_DIM, " %s",
              absolute ? channel_phrase(channel, falling ? grid->least : grid->most).text : "slow");
    if (absolute)
        draw_text(area, 1, 0, ROLE_DIM, "absolute scale");
    else if (!isnan(grid->most))
        draw_text(area, 1, 0, ROLE_DIM, "from %s to %s", channel_phrase(channel, grid->least).text,
                  channel_phrase(channel, grid->most).text);
    draw_text(area, 2, 0, ROLE_DIM, "%s slow rank  %s slow link", symbols->column_mark,
              symbols->link_mark);
    if (map->layout.cell_height) {
        draw_text(area, 3, 0, ROLE_DIM, "%s not read   %s stale", symbols->missing, symbols->stale);
    } else {
        draw_halves(area, 3, 0, ROLE_MISSING, ROLE_MISSING);
        draw_text(area, 3, 2, ROLE_DIM, "not read, or stale");
    }
    if (grid->block > 1)
        draw_text(area, 4, 0, ROLE_DIM, "a cell: worst of %d x %d", grid->block, grid->block);
}
