#include "tui/widgets/layout.h"

struct layout layout_heatmap(struct area area, int label_width, bool can_halve, int blocks)
{
    struct layout layout = {.margin = MIN(label_width + 3, area.width / 2)};
    int width = area.width - layout.margin, height = MAX(area.height - MAP_HEADING_ROWS, 0);
    layout.most_blocks = MAX(MIN(width, can_halve ? 2 * height : height), 1);
    if (!blocks)
        return layout;
    /* Half a character is about square. Cells may be up to twice as wide as they are tall. */
    int tallest = MIN(MIN(2 * height / blocks, MAX(width / blocks * 5 / 4, 2)), TALLEST_CELL);
    layout.cell_height = can_halve ? MAX(tallest, 1) : MAX(tallest & ~1, 2);
    layout.cell_width = MAX(MIN(width / blocks, 2 * layout.cell_height + 2), 1);
    layout.halves = blocks * layout.cell_height;
    if (can_halve && layout.cell_height == 1)
        layout.halves = MAX(MIN(2 * height, layout.halves + blocks), layout.halves);
    layout.cells = (struct area){area.top + MAP_HEADING_ROWS, area.left + layout.margin,
                                 MIN((layout.halves + 1) / 2, height), blocks * layout.cell_width};
    return layout;
}
