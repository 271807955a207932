#include "tui/widgets/map.h"

#include <string.h>

#include "analysis/model/ports.h"
#include "probes/common/memory.h"
#include "tui/widgets/widgets.h"

enum { LONGEST_HOST_LABEL = 20, VALUE_WIDTH = 6 };

static int number_of(const struct map *map, int member)
{
    return channel_joins_hosts(map->channel) ? member : map->channel->ranks[member];
}

/* A marked block has the number of the rank that a finding names in it, never an innocent one's. */
static int marked_number(const struct map *map, int first)
{
    const struct channel *channel = map->channel;
    const struct findings *findings = &map->frame->model->diagnosis->findings;
    for (int member = first; member < MIN(first + map->grid.block, channel->size); member++)
        for (const struct finding *finding = findings->items;
             finding < findings->items + findings->count; finding++)
            if (channel->ports ? finding_names_member(finding, channel, member)
                               : finding->job_id == (channel->job ? channel->job->id : 0) &&
                                     ids_contain(&finding->ranks, channel->ranks[member]))
                return number_of(map, member);
    return number_of(map, first);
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

/* A port's row has its own name where each port has a row. */
static const char *row_label(const struct map *map, int member, int step)
{
    return map->channel->ports && map->grid.block == 1 && step < 2
               ? map->channel->ports[member]->label
               : host_starting_at(map, member, step);
}

struct map map_new(const struct frame *frame, const struct channel *channel, struct area box)
{
    /* The first of its heading rows is the box's upper edge. */
    struct area area = {box.top, box.left + 1, box.height - 1, box.width - 3};
    struct map map = {.frame = frame, .channel = channel, .area = area};
    int largest = 0;
    for (int i = 0; i < channel->size; i++)
        largest = MAX(largest, number_of(&map, i));
    map.number_width = snprintf(NULL, 0, "%d", largest);
    for (int i = 0; i < channel->topology.names.count; i++)
        map.host_width = MAX(map.host_width, (int)strlen(channel->topology.names.items[i]));
    for (int i = 0; channel->ports && i < channel->size; i++)
        map.host_width = MAX(map.host_width, (int)strlen(channel->ports[i]->label));
    map.host_width =
        MAX(MIN(map.host_width, MIN(LONGEST_HOST_LABEL, area.width / 3 - map.number_width - 3)), 0);
    map.layout = layout_heatmap(area, map.host_width + map.number_width, draw_can_halve(), 0);
    return map;
}

static void lay_out(struct map *map)
{
    map->layout = layout_heatmap(map->area, map->host_width + map->number_width, draw_can_halve(),
                                 map->grid.size);
}

void map_fit(struct map *map)
{
    map->grid.block = grid_block_to_fit(map->channel, map->layout.most_blocks);
    map->grid.size = (map->channel->size + map->grid.block - 1) / map->grid.block;
    lay_out(map);
}

void map_fill(struct map *map)
{
    lay_out(map);
    grid_fill(&map->grid, map->frame->model, map->channel);
    map->marks = marks_of(map->frame->model, map->channel, &map->grid);
}

void map_free(struct map *map)
{
    marks_free(&map->marks);
    grid_free(&map->grid);
}

/* The grid's row at a half of a character; past the last, the grid's size. */
static int row_at_half(const struct map *map, int half)
{
    return MIN(((half + 1) * map->grid.size - 1) / map->layout.halves, map->grid.size);
}

const struct cell *map_cell_under(const struct map *map, int row, int column)
{
    const struct layout *layout = &map->layout;
    if (!area_holds(layout->cells, row, column))
        return NULL;
    const struct cell *top = &map->grid.cells[(column - layout->cells.left) / layout->cell_width],
                      *halves[2];
    for (int k = 0; k < 2; k++)
        halves[k] =
            top + (ptrdiff_t)map->grid.size *
                      MIN(row_at_half(map, 2 * (row - layout->cells.top) + k), map->grid.size - 1);
    return halves[layout->cell_height == 1 && halves[1]->heat > halves[0]->heat];
}

/* Of a cell's width or height: large cells have a gap between them. */
static int filled_part(int size)
{
    return size > 2 ? size - 1 : size;
}

static int filled_width(const struct map *map)
{
    return map->layout.cell_height > 1 ? filled_part(map->layout.cell_width)
                                       : map->layout.cell_width;
}

static int middle_row(const struct map *map, int i)
{
    int height = map->layout.cell_height;
    return (i * map->layout.halves / map->grid.size +
            (filled_part(height) - (height % 2 == 0)) / 2) /
           2;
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
    for (int j = 0; j < grid->size && (!joins_hosts || map->channel->ports); j++) {
        const char *host =
            host_starting_at(map, grid->first_column + j * grid->block, j ? grid->block : 0);
        int left = margin + j * width, room = MIN(text_width(host), LONGEST_HOST_LABEL);
        if (*host && left >= free_from && (!j || left + room <= area.width))
            free_from =
                draw_text(area_column(area, 0, left + room), 0, left, ROLE_DIM, "%s", host) + 1;
    }
    int every = (map->number_width + width) / width;
    margin += MAX(filled_part(width) - map->number_width, 0) / 2;
    for (int j = 0; j < grid->size; j += every) {
        bool is_crowded = margin + j * width + map->number_width > area.width;
        for (int k = j; k < MIN(j + every, grid->size) && (every > 1 || grid->block > 1); k++)
            is_crowded |= map->marks.columns[k];
        if (!is_crowded)
            draw_text(area, 1, margin + j * width, j == map->cursor_column ? ROLE_CURSOR : ROLE_DIM,
                      "%d", number_of(map, grid->first_column + j * grid->block));
    }
    for (int j = 0; j < grid->size; j++) {
        struct area label =
            area_column(area, margin + j * width, MIN(width, map->number_width + 1));
        int end = map->marks.columns[j] && width > map->number_width
                      ? draw_text(label, 1, 0, ROLE_CRITICAL, "%d",
                                  marked_number(map, grid->first_column + j * grid->block))
                      : 0;
        if (map->marks.columns[j])
            draw_text(label, 1, end, ROLE_CRITICAL, "%s", symbols_for_locale()->column_mark);
    }
}

static void draw_row_labels(const struct map *map)
{
    const struct grid *grid = &map->grid;
    int margin = map->layout.margin;
    struct area area = {map->layout.cells.top, map->area.left, map->layout.cells.height, margin};
    for (int i = 0, last, before = 0; i < grid->size; before = i, i = last + 1) {
        int row = middle_row(map, i);
        last = i + (i + 1 < grid->size && middle_row(map, i + 1) == row);
        int own = map->marks.rows[last] || last == map->cursor_row ? last : i;
        own = map->marks.rows[i] ? i : own;
        enum role role = map->marks.rows[own]     ? ROLE_CRITICAL
                         : own == map->cursor_row ? ROLE_CURSOR
                                                  : ROLE_DIM;
        draw_text(area_column(area, 1, map->host_width), row, 0, ROLE_DIM, "%s",
                  row_label(map, grid->first_row + i * grid->block, (i - before) * grid->block));
        draw_text(area, row, margin - map->number_width - 1, role, "%*d%s", map->number_width,
                  (map->marks.rows[own] ? marked_number
                                        : number_of)(map, grid->first_row + own * grid->block),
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

/* In solid colour, half a character at a time. */
static void paint_cells(const struct map *map, const bool *matches)
{
    int width = map->layout.cell_width, height = map->layout.cell_height;
    for (int row = 0; row < map->layout.cells.height; row++) {
        for (int j = 0; j < map->grid.size; j++) {
            enum role halves[2];
            for (int k = 0; k < 2; k++)
                halves[k] = (2 * row + k) % height < filled_part(height)
                                ? half_role(map, row_at_half(map, 2 * row + k), j, matches)
                                : ROLE_TEXT;
            for (int k = 0; k < filled_width(map); k++)
                draw_halves(map->layout.cells, row, j * width + k, halves[0], halves[1]);
        }
    }
}

static void shade_cell(const struct map *map, const struct cell *cell, struct area area)
{
    int level = level_of(map, cell);
    for (int row = 0; row < area.height; row++)
        draw_repeated(area, row, 0, (enum role)(ROLE_HEAT + level), cell_symbol(cell, level),
                      area.width);
}

/* On the cell's own colour, where it has one. */
static void write_in_cell(const struct map *map, struct area line, int column, enum role paper,
                          enum role ink, const char *text)
{
    if (paper == ROLE_TEXT || map->layout.cell_height == 1 || !draw_can_halve())
        draw_text(line, 0, column, ink, "%s", text);
    else
        draw_on_heat(line, 0, column,
                     paper != ROLE_CALM ? ROLE_CALM
                     : ink == ROLE_DIM  ? ROLE_HEAT
                                        : ROLE_TEXT,
                     paper, text);
}

/* A large cell has its value in it. One that was not read is marked, for eyes that miss the colour.
 */
static void draw_cell(const struct map *map, int i, int j, const bool *matches)
{
    const struct symbols *symbols = symbols_for_locale();
    const struct cell *cell = &map->grid.cells[i * map->grid.size + j];
    const struct layout *layout = &map->layout;
    int height = layout->cell_height, width = filled_width(map);
    struct area line = {layout->cells.top + middle_row(map, i),
                        layout->cells.left + j * layout->cell_width, 1, width};
    enum role paper = half_role(map, i, j, matches);
    if (line.top >= layout->cells.top + layout->cells.height)
        return;
    if (!draw_can_halve() && paper != ROLE_TEXT && cell->state == CELL_READ)
        shade_cell(map, cell,
                   (struct area){layout->cells.top + i * height / 2, line.left,
                                 MAX(filled_part(height / 2), 1), width});
    struct phrase value = {""};
    if (cell->state == CELL_READ && cell->value > 0 && paper != ROLE_TEXT && height > 1 &&
        height != 3 && (paper != ROLE_CALM || (height > 3 && draw_can_halve())))
        value = channel_phrase(map->channel, cell->value);
    bool is_linked = map->marks.cells[i * map->grid.size + j],
         is_selected = i == map->cursor_row && j == map->cursor_column;
    const char *text = is_linked                                ? symbols->link_mark
                       : is_selected && width == 1              ? "+"
                       : cell->state != CELL_READ && height > 1 ? cell_symbol(cell, 0)
                       : width >= VALUE_WIDTH && text_width(value.text) <= width ? value.text
                                                                                 : "";
    if (is_selected && width > 1) {
        write_in_cell(map, line, 0, paper, ROLE_CURSOR, "[");
        write_in_cell(map, line, width - 1, paper, ROLE_CURSOR, "]");
    }
    if (*text)
        write_in_cell(map, line, (width - text_width(text)) / 2, paper,
                      is_linked               ? ROLE_CRITICAL
                      : is_selected           ? ROLE_CURSOR
                      : paper == ROLE_MISSING ? paper
                                              : ROLE_DIM,
                      text);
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
    if (draw_can_halve())
        paint_cells(map, matches);
    for (int i = 0; i < map->grid.size; i++)
        for (int j = 0; j < map->grid.size; j++)
            draw_cell(map, i, j, matches);
    free(matches);
}

static int draw_scale(struct area area, int column)
{
    for (int i = 0; i < HEAT_LEVELS; i++) {
        enum role role = (enum role)(ROLE_HEAT + i), solid = i ? role : ROLE_CALM;
        if (draw_can_halve())
            draw_halves(area, 0, column + i, solid, solid);
        else
            draw_text(area, 0, column + i, role, "%s", symbols_for_locale()->heat[i]);
    }
    return column + HEAT_LEVELS;
}

void map_draw_key(const struct map *map, struct area box)
{
    const struct symbols *symbols = symbols_for_locale();
    const struct channel *channel = map->channel;
    const struct grid *grid = &map->grid;
    struct area edge = area_take(&box, -1);
    bool absolute = map->frame->screen->absolute && !isnan(grid->most),
         falling = channel->unit->is_bandwidth;
    int left = draw_text(edge, 0, 1, ROLE_DIM, " %s ",
                         absolute ? channel_phrase(channel, falling ? grid->most : grid->least).text
                                  : "usual");
    left = draw_text(edge, 0, draw_scale(edge, left), ROLE_DIM, " %s ",
                     absolute ? channel_phrase(channel, falling ? grid->least : grid->most).text
                              : "slow");
    struct strings notes = {0};
    if (grid->block > 1)
        strings_addf(&notes, "worst of %d x %d", grid->block, grid->block);
    if (absolute)
        strings_add(&notes, "absolute scale");
    else if (!isnan(grid->most))
        strings_addf(&notes, "from %s to %s", channel_phrase(channel, grid->least).text,
                     channel_phrase(channel, grid->most).text);
    if (!isnan(grid->most) && channel->window.span && channel->job &&
        !channel_basis(channel)->is_echo && channel->basis != BASIS_TCP)
        strings_addf(&notes, "in each %s", phrase_time((double)channel->window.span).text);
    strings_addf(&notes, "%s slow %s  %s slow link", symbols->column_mark,
                 channel->ports ? "port"
                 : channel->job ? "rank"
                                : "host",
                 symbols->link_mark);
    strings_addf(&notes, "%s not read  %s stale", symbols->missing, symbols->stale);
    for (int i = 0; i < notes.count; i++)
        left = draw_title_note(edge, left, ROLE_DIM, notes.items[i]);
    strings_free(&notes);
}
