/* One channel as a grid of cells with its axes. The heatmap view places one or two. */
#pragma once

#include "tui/state/state.h"
#include "tui/views/layout.h"

struct map {
    const struct frame *frame;
    const struct channel *channel;
    struct area area;
    int number_width, host_width;
    struct layout layout;
    struct grid grid;
    struct marks marks;
    int cursor_row, cursor_column; /* blocks */
};

/* Measures it. The caller then sets the grid's block, size and origin, and calls map_fill. */
struct map map_new(const struct frame *frame, const struct channel *channel, struct area area);
void map_fill(struct map *map);
const struct cell *map_cell_under(const struct map *map, int row,
                                  int column); /* of the screen; may be NULL */
void map_draw(const struct map *map);
void map_draw_legend(const struct map *map, struct area area);
void map_free(struct map *map);
