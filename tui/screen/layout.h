/* The heatmap's geometry, apart from drawing, so that every terminal size is cheap to test. */
#pragma once

#include "tui/screen/draw.h"

struct layout {
    int margin;      /* columns for the row labels */
    int most_blocks; /* on a side */
    int cell_width, cell_height;
    struct area cells, panel; /* the panel has the cursor's cell and the legend */
    bool panel_is_below;
};

/* First for `most_blocks`, with `blocks` 0; then again with the grid's real size. */
struct layout layout_heatmap(struct area area, int label_width, int blocks);
