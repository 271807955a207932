/* The cells that a fit reads: a window's own, or their changes, which are kept in less memory. */
#pragma once

#include <stdbool.h>

#include "analysis/util/half.h"
#include "analysis/util/matrix.h"

struct waits {
    int size;
    double **rows; /* as in a matrix; NULL where they are halves */
    half **halves; /* in units of `scale` */
    double scale;
};

static inline bool waits_has_row(const struct waits *waits, int row)
{
    return waits->rows ? waits->rows[row] != NULL : waits->halves[row] != NULL;
}

/* Of a row that is there. */
static inline double waits_cell(const struct waits *waits, int row, int column)
{
    return waits->rows ? waits->rows[row][column]
                       : half_value(waits->halves[row][column]) * waits->scale;
}

static inline double waits_at(const struct waits *waits, int row, int column)
{
    return waits_has_row(waits, row) ? waits_cell(waits, row, column) : NAN;
}

/* Lists the columns in which a row is above `bar`, and gives how many there are. */
int waits_find_above(const struct waits *waits, int row, double bar, int *columns);
