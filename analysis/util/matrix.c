#include "analysis/util/matrix.h"

#include "probes/common/memory.h"

struct matrix matrix_new(int size)
{
    return (struct matrix){size, NEW(double *, (size_t)size)};
}

double *matrix_row(struct matrix *matrix, int index)
{
    if (!matrix->rows[index]) {
        matrix->rows[index] = reallocate(NULL, (size_t)matrix->size, sizeof(double));
        for (int i = 0; i < matrix->size; i++)
            matrix->rows[index][i] = NAN;
    }
    return matrix->rows[index];
}

void matrix_free(struct matrix *matrix)
{
    for (int i = 0; i < matrix->size; i++)
        free(matrix->rows[i]);
    free(matrix->rows);
    *matrix = (struct matrix){0};
}
