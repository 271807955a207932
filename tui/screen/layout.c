#include "tui/screen/layout.h"

enum { AXIS_ROWS = 2, PANEL_WIDTH = 30, PANEL_GAP = 2, PANEL_ROWS_BELOW = 1, WIDE_ENOUGH = 76 };

struct layout layout_heatmap(struct area area, int label_width, int blocks)
{
    struct layout layout = {.margin = MIN(label_width + 3, area.width / 3),
                            .panel_is_below = area.width < WIDE_ENOUGH};
    int width = area.width - layout.margin - (layout.panel_is_below ? 0 : PANEL_WIDTH + PANEL_GAP);
    int height = area.height - AXIS_ROWS - (layout.panel_is_below ? PANEL_ROWS_BELOW : 0);
    layout.most_blocks = MAX(MIN(width, height), 1);
    if (!blocks)
        return layout;
    /* A character is about twice as tall as it is wide. */
    layout.cell_height = MAX(MIN(MIN(height / blocks, width / (2 * blocks)), 3), 1);
    layout.cell_width = MAX(MIN(width / blocks, 2 * layout.cell_height + 2), 1);
    layout.cells =
        (struct area){area.top + AXIS_ROWS, area.left + layout.margin,
                      MIN(blocks * layout.cell_height, MAX(height, 0)), blocks * layout.cell_width};
    int left = layout.margin + layout.cells.width + PANEL_GAP;
    layout.panel = layout.panel_is_below
                       ? (struct area){area.top + area.height - PANEL_ROWS_BELOW, area.left + 1,
                                       PANEL_ROWS_BELOW, area.width - 1}
                       : (struct area){layout.cells.top, area.left + left, area.height - AXIS_ROWS,
                                       area.width - left};
    return layout;
}
