/* A picture for a ticket: the verdict, the findings, and heatmaps with their axes and legend. */
#include <string.h>

#include "probes/common/text.h"
#include "tui/report/report.h"
#include "tui/report/svg.h"
#include "tui/words/wording.h"

enum { MAP_LEFT = 190, MAP_SIDE = 448 };
enum { MOST_BLOCKS = 64, MOST_MAPS = 2, MOST_FINDINGS = 12, MOST_UNSEEN = 4 };

#define MISSING "#c9b6dc"

static const char *const heat_colours[HEAT_LEVELS] = {"#dcebf7", "#9ecae9", "#f3e9a5",
                                                      "#fdc44b", "#f58a2b", "#c8341b"};

static void write_box(struct page *page, int x, int y, int side, const char *colour, bool is_marked)
{
    buffer_printf(&page->body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>\n",
                  x, y, side, side, colour);
    if (is_marked)
        buffer_printf(&page->body,
                      "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%d\" fill=\"none\" stroke=\"" SVG_INK
                      "\" stroke-width=\"2\"/>\n",
                      x + side / 2.0, y + side / 2.0, MAX(side / 3, 2));
}

static void write_axes(struct page *page, const struct model *model, const struct channel *channel,
                       const struct grid *grid, const struct marks *marks, int side)
{
    int every = (SVG_LINE + side - 1) / side;
    for (int i = 0; i < grid->size; i++) {
        int member = i * grid->block, middle = i * side + side / 2;
        struct phrase number;
        const char *host = channel->job && channel->topology.size
                               ? topology_name_of(&channel->topology, member)
                               : NULL;
        char text[48], name[22];
        text_copy(name, sizeof name,
                  host           ? host
                  : channel->job ? ""
                                 : member_label(model, channel, member, &number));
        snprintf(text, sizeof text, "%s %d", name, channel->job ? channel->ranks[member] : member);
        if (i % every == 0)
            svg_label(page, MAP_LEFT - 16, page->top + middle + 4, SVG_FAINT,
                      " text-anchor=\"end\"", text);
        if (i % (2 * every) == 0 || side >= 2 * SVG_LINE)
            svg_label(page, MAP_LEFT + middle, page->top - 16, SVG_FAINT, " text-anchor=\"middle\"",
                      strrchr(text, ' ') + 1);
        if (marks->rows[i])
            buffer_printf(&page->body, "<path d=\"M%d %dl-9 -5v10z\" fill=\"" SVG_ALARM "\"/>\n",
                          MAP_LEFT - 2, page->top + middle);
        if (marks->columns[i])
            buffer_printf(&page->body, "<path d=\"M%d %dl-5 -9h10z\" fill=\"" SVG_ALARM "\"/>\n",
                          MAP_LEFT + middle, page->top - 2);
    }
}

static void write_legend(struct page *page, const struct channel *channel, const struct grid *grid,
                         int x)
{
    char text[160];
    int y = page->top;
    for (int level = 0; level < HEAT_LEVELS; level++)
        write_box(page, x + 44 + 16 * level, y, 16, heat_colours[level], false);
    svg_label(page, x, y + 12, SVG_FAINT, "", "usual");
    svg_label(page, x + 48 + 16 * HEAT_LEVELS, y + 12, SVG_FAINT, "", "slow");
    write_box(page, x, y + 26, 16, MISSING, false);
    svg_label(page, x + 22, y + 38, SVG_FAINT, "", "not read, or stale");
    write_box(page, x, y + 48, 16, heat_colours[HEAT_LEVELS - 2], true);
    svg_label(page, x + 22, y + 60, SVG_FAINT, "", "slow link");
    buffer_printf(&page->body, "<path d=\"M%d %dl-5 -9h10z\" fill=\"" SVG_ALARM "\"/>\n", x + 8,
                  y + 82);
    svg_label(page, x + 22, y + 82, SVG_FAINT, "", "slow rank");
    snprintf(text, sizeof text, "%s to %s", channel_phrase(channel, grid->least).text,
             channel_phrase(channel, grid->most).text);
    svg_label(page, x, y + 108, SVG_FAINT, "", isnan(grid->most) ? "" : text);
    snprintf(text, sizeof text, "a cell: worst of %d x %d", grid->block, grid->block);
    svg_label(page, x, y + 126, SVG_FAINT, "", grid->block > 1 ? text : "");
}

static void write_map(struct page *page, const struct model *model, const struct channel *channel)
{
    struct grid grid = grid_of(model, channel, MOST_BLOCKS);
    struct marks marks = marks_of(model, channel, &grid);
    struct buffer title = {0};
    int side = MIN(MAP_SIDE / grid.size, 48);
    write_channel_title(&title, model, channel);
    buffer_printf(&title, ": %s", channel_direction(channel));
    page->top += SVG_LINE;
    svg_paragraph(page, 0, SVG_INK, true, title.data);
    page->top += 2 * SVG_LINE + 4;
    for (int at = 0; at < grid.size * grid.size; at++) {
        const struct cell *cell = &grid.cells[at];
        write_box(page, MAP_LEFT + at % grid.size * side, page->top + at / grid.size * side, side,
                  cell->state == CELL_READ  ? heat_colours[block_level(cell, &grid)]
                  : cell->state > CELL_IDLE ? MISSING
                                            : "#f6f8fa",
                  marks.cells[at]);
    }
    write_axes(page, model, channel, &grid, &marks, side);
    write_legend(page, channel, &grid, MAP_LEFT + grid.size * side + 24);
    page->top += MAX(grid.size * side, 130);
    buffer_free(&title);
    marks_free(&marks);
    grid_free(&grid);
}

static void write_report(struct buffer *out, const struct report *report)
{
    const struct model *model = report->model;
    struct page page = {.top = 8};
    struct buffer text = {0};
    report_headline(&text, report);
    svg_paragraph(&page, 0, report->status == STATUS_OK ? SVG_INK : SVG_ALARM, true, text.data);
    buffer_clear(&text);
    report_jobs(&text, model);
    for (char *rest = text.data, *line; text.length && (line = strsep(&rest, "\n"));)
        svg_paragraph(&page, 0, SVG_FAINT, false, line);
    for (int i = 0; i < MIN(model->diagnosis->findings.count, MOST_FINDINGS); i++) {
        const struct finding *finding = &model->diagnosis->findings.items[i];
        buffer_clear(&text);
        buffer_printf(&text, "%s%s: %s", finding_label(finding).text,
                      finding->is_muted ? " (muted)" : "", finding->summary);
        page.top += 6;
        svg_paragraph(&page, 0, SVG_INK, false, text.data);
        for (int k = finding_first_evidence(finding); k < MIN(finding->evidence.count, 3); k++)
            svg_paragraph(&page, 16, SVG_FAINT, false, finding->evidence.items[k]);
    }
    for (int i = 0; i < MIN(report->unseen.count, MOST_UNSEEN); i++) {
        buffer_clear(&text);
        buffer_printf(&text, "could not be seen: %s", report->unseen.items[i]);
        svg_paragraph(&page, 0, SVG_FAINT, false, text.data);
    }
    const struct channel *chosen[MOST_MAPS];
    int count = report_choose_channels(report, chosen, MOST_MAPS);
    for (int i = 0; i < MIN(count, MOST_MAPS); i++)
        write_map(&page, model, chosen[i]);
    svg_finish(out, &page);
    buffer_free(&text);
}

const struct format svg_format = {.name = "svg", .write = write_report, .replaces_its_file = true};
