/* The heatmap's geometry, apart from drawing, so that every terminal size is cheap to test. */
#pragma once

#include "tui/terminal/draw.h"

enum { MAP_HEADING_ROWS = 3, TALLEST_CELL = 24 };

struct layout {
    int margin;                  /* columns for the row labels */
    int most_blocks;             /* on a side */
    int cell_width, cell_height; /* the height in halves of a character */
    int halves; /* of all rows. Small cells are stretched, so some are a half taller than that */
    struct area cells;
};

/* First for `most_blocks`, with `blocks` 0; then again with the grid's real size. */
struct layout layout_heatmap(struct area area, int label_width, bool can_halve, int blocks);
