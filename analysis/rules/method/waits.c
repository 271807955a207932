/* Few cells are above the bar, so a block of them is tested with one branch. */
#include "analysis/rules/method/waits.h"

#include "analysis/util/vectorised.h"

enum { BLOCK = 16 };

VECTORISED static int find_doubles(const double *cells, int size, double bar, int *columns)
{
    typedef double quad __attribute__((vector_size(32), aligned(8), may_alias));
    int count = 0;
    for (int from = 0; from < size; from += BLOCK) {
        const quad *quads = (const quad *)(cells + from);
        if (from + BLOCK <= size) {
            __auto_type above =
                (quads[0] > bar) | (quads[1] > bar) | (quads[2] > bar) | (quads[3] > bar);
            if (!(above[0] | above[1] | above[2] | above[3]))
                continue;
        }
        for (int j = from; j < MIN(from + BLOCK, size); j++) {
            columns[count] = j;
            count += cells[j] > bar;
        }
    }
    return count;
}

static int find_halves(const half *cells, int size, half bar, int *columns)
{
    typedef half eight __attribute__((vector_size(16), aligned(2), may_alias));
    typedef int64_t pair __attribute__((vector_size(16)));
    int count = 0;
    for (int from = 0; from < size; from += BLOCK) {
        const eight *eights = (const eight *)(cells + from);
        if (from + BLOCK <= size) {
            pair above = (pair)((eights[0] > bar) | (eights[1] > bar));
            if (!(above[0] | above[1]))
                continue;
        }
        for (int j = from; j < MIN(from + BLOCK, size); j++) {
            columns[count] = j;
            count += cells[j] > bar;
        }
    }
    return count;
}

int waits_find_above(const struct waits *waits, int row, double bar, int *columns)
{
    if (waits->rows)
        return find_doubles(waits->rows[row], waits->size, bar, columns);
    if (isnan(bar))
        return 0;
    half nearest = half_of_positive((float)(bar / waits->scale));
    return find_halves(waits->halves[row], waits->size,
                       (half)(nearest - (half_value(nearest) * waits->scale > bar)), columns);
}
