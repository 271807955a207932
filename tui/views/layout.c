#include "tui/views/layout.h"

struct layout layout_heatmap(struct area area, int label_width, bool can_halve, int blocks)
{
    struct layout layout = {.margin = MIN(label_width + 3, area.width / 2)};
    int width = area.width - layout.margin, height = MAX(area.height - MAP_HEADING_ROWS, 0);
    layout.most_blocks = MAX(MIN(width, can_halve ? 2 * height : height), 1);
    if (!blocks)
        return layout;
    /* A character is about twice as tall as it is wide. */
    bool halves = can_halve && blocks > height;
    layout.cell_height = halves ? 0 : MAX(MIN(MIN(height / blocks, width / (2 * blocks)), 3), 1);
    layout.cell_width = MAX(MIN(width / blocks, 2 * layout.cell_height + 2), 1);
    layout.cells =
        (struct area){area.top + MAP_HEADING_ROWS, area.left + layout.margin,
                      MIN(halves ? (blocks + 1) / 2 : blocks * layout.cell_height, height),
                      blocks * layout.cell_width};
    return layout;
}
