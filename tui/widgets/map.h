/* One channel as a grid of cells with its axes. The heatmap view places one or two. */
#pragma once

#include "tui/state/state.h"
#include "tui/widgets/layout.h"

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
struct map map_new(const struct frame *frame, const struct channel *channel, struct area box);
void map_fit(struct map *map); /* sets them so that it shows the whole channel */
void map_fill(struct map *map);
const struct cell *map_cell_under(const struct map *map, int row,
                                  int column); /* of the screen; may be NULL */
void map_draw(const struct map *map);
void map_draw_key(const struct map *map, struct area box); /* in the lower edge of its box */
void map_free(struct map *map);
