/* A channel's newest matrix as the screen and the reports show it, whatever its basis. */
#pragma once

#include "analysis/model/model.h"

enum cell_state {
    CELL_SELF,
    CELL_IDLE,    /* no traffic */
    CELL_MISSING, /* not read */
    CELL_STALE,   /* its host is not being heard, or the job has not moved for a while */
    CELL_READ,
};

struct cell {
    enum cell_state state;
    int row, column;
    double value, usual; /* NaN where unknown */
    double loss;         /* ping only */
    double heat;         /* 0 at its usual value, 1 where the excess would be a finding */
    double tail;         /* RDMA echoes only: the slowest of the burst */
};

struct cell cell_at(const struct model *model, const struct channel *channel, int row, int column);

bool channel_is_old(const struct model *model,
                    const struct channel *channel); /* so its cells are stale */

/* The channel at a coarser grain: each block of members shows its worst cell. */
struct grid {
    int block, size;             /* members in a block, and blocks on a side */
    int first_row, first_column; /* members; each a multiple of `block` */
    struct cell *cells;          /* row by row */
    double least, most;          /* among the values that were read */
};

struct grid grid_of(const struct model *model, const struct channel *channel, int most_blocks);
int grid_block_to_fit(const struct channel *channel, int most_blocks);
/* Fills in a grid whose block, size and origin are set. It lies inside the channel. */
void grid_fill(struct grid *grid, const struct model *model, const struct channel *channel);
/* The block that holds a member, along an axis that starts at `first`; -1 outside the grid. */
int grid_block_of(const struct grid *grid, int first, int member);
void grid_free(struct grid *grid);
