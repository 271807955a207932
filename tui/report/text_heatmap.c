#include <string.h>

#include "analysis/model/ports.h"
#include "tui/report/report.h"
#include "tui/words/wording.h"

enum { MOST_BLOCKS = 32, LONGEST_LABEL = 20 };

/* Hosts' columns are numbered, since host names do not fit above them. */
static int column_number(const struct channel *channel, int member)
{
    return channel_joins_hosts(channel) ? member : channel->ranks[member];
}

static void write_axis(struct buffer *out, const struct channel *channel, const struct grid *grid,
                       int margin, int width)
{
    size_t start = out->length + (size_t)margin;
    for (int j = 0; j < grid->size; j++) {
        size_t place = start + (size_t)(j * width);
        if (place > out->length || (place == out->length && !j))
            buffer_printf(out, "%*s%d", (int)(place - out->length), "",
                          column_number(channel, j * grid->block));
    }
    buffer_printf(out, "\n");
}

static void write_row_label(struct buffer *out, const struct model *model,
                            const struct channel *channel, int member, int label_width)
{
    const struct part *port = channel->ports ? port_part(model, channel->ports[member]) : NULL;
    if (channel->ports && model->job_count)
        buffer_printf(out, port && port->job ? "  rank %-6d" : "%13.0d",
                      port && port->job ? port->rank : 0);
    const char *host = channel->ports                 ? channel->ports[member]->label
                       : channel_joins_hosts(channel) ? model->hosts[channel->ranks[member]].name
                       : channel->topology.size       ? topology_name_of(&channel->topology, member)
                                                      : NULL;
    buffer_printf(out, "  %-*.*s %6d ", label_width, label_width, host ? host : "",
                  column_number(channel, member));
}

static int widest_host_name(const struct channel *channel)
{
    size_t widest = 0;
    for (int i = 0; i < channel->topology.names.count; i++)
        widest = MAX(widest, strlen(channel->topology.names.items[i]));
    for (int i = 0; channel->ports && i < channel->size; i++)
        widest = MAX(widest, strlen(channel->ports[i]->label));
    return (int)MIN(widest, channel->ports ? 2 * LONGEST_LABEL : LONGEST_LABEL);
}

static void write_legend(struct buffer *out, const struct channel *channel, const struct grid *grid)
{
    const struct symbols *symbols = symbols_for_locale();
    buffer_printf(out, "  usual %s%s%s%s slow   %s not read   %s stale", symbols->heat[0],
                  symbols->heat[2], symbols->heat[3], symbols->heat[4], symbols->missing,
                  symbols->stale);
    if (!isnan(grid->most))
        buffer_printf(out, "   from %s to %s", channel_phrase(channel, grid->least).text,
                      channel_phrase(channel, grid->most).text);
    if (grid->block > 1)
        buffer_printf(out, "   a cell is the worst of %d x %d", grid->block, grid->block);
    buffer_printf(out, "\n");
}

void report_heatmap(struct buffer *out, const struct model *model, const struct channel *channel)
{
    const struct symbols *symbols = symbols_for_locale();
    struct grid grid = grid_of(model, channel, MOST_BLOCKS);
    struct marks marks = marks_of(model, channel, &grid);
    int label_width = widest_host_name(channel),
        margin = label_width + 12 + (channel->ports && model->job_count ? 13 : 0);
    int width = grid.size > MOST_BLOCKS / 2 ? 2 : 3;
    buffer_printf(out, "\n");
    write_channel_title(out, model, channel);
    buffer_printf(out, ": %s\n", channel_direction(channel));
    write_axis(out, channel, &grid, margin, width);
    if (memchr(marks.columns, true, (size_t)grid.size)) {
        for (int j = 0, at = -margin; j < grid.size; j++) {
            if (marks.columns[j]) {
                buffer_printf(out, "%*s%s", j * width - at, "", symbols->column_mark);
                at = j * width + 1;
            }
        }
        buffer_printf(out, "\n");
    }
    for (int i = 0; i < grid.size; i++) {
        write_row_label(out, model, channel, i * grid.block, label_width);
        buffer_printf(out, "%s", marks.rows[i] ? symbols->row_mark : " ");
        for (int j = 0; j < grid.size; j++) {
            const struct cell *cell = &grid.cells[i * grid.size + j];
            const char *symbol = marks.cells[i * grid.size + j]
                                     ? symbols->link_mark
                                     : cell_symbol(cell, block_level(cell, &grid));
            buffer_printf(out, " %s%s", symbol,
                          width < 3                  ? ""
                          : cell->state == CELL_READ ? symbol
                                                     : " ");
        }
        buffer_printf(out, "\n");
    }
    write_legend(out, channel, &grid);
    marks_free(&marks);
    grid_free(&grid);
}
