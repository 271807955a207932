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
};

struct cell cell_at(const struct model *model, const struct channel *channel, int row, int column);

/* The channel at a coarser grain: each block of members shows its worst cell. */
struct grid {
    int block, size;    /* members in a block, and blocks on a side */
    struct cell *cells; /* row by row */
    double least, most; /* among the values that were read */
};

struct grid grid_of(const struct model *model, const struct channel *channel, int most_blocks);
void grid_free(struct grid *grid);
