/* A square matrix. Cell [i][j] is how long i waited for j: 0 for no traffic, NaN if not read. */
#pragma once

#include <math.h>

struct matrix {
    int size;
    double **rows; /* NULL for a row that is missing */
};

struct matrix matrix_new(int size);                   /* with every row missing */
double *matrix_row(struct matrix *matrix, int index); /* makes it, all NaN, where it is missing */
void matrix_free(struct matrix *matrix);

static inline double matrix_at(const struct matrix *matrix, int row, int column)
{
    return matrix->rows[row] ? matrix->rows[row][column] : NAN;
}
