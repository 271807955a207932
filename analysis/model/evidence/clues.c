#include "analysis/model/evidence/clues.h"

#include <string.h>

#include "probes/common/memory.h"

enum { MOST_ITERATIONS = 4096, MOST_STANDINGS = 1 << 19 };

void clues_note_iteration(struct clues *clues, struct iteration iteration, int batch_size)
{
    struct iteration *all = clues->iterations;
    if (clues->iteration_count && all[clues->iteration_count - 1].number == iteration.number)
        return;
    /* The job has gone on since any timeout; and a larger batch is no slowdown. */
    clues->standing_count = clues->heard.count = 0;
    clues->iteration_count = batch_size == clues->batch_size ? clues->iteration_count : 0;
    clues->batch_size = batch_size;
    if (clues->iteration_count == MOST_ITERATIONS)
        memmove(all, all + MOST_ITERATIONS / 2,
                (size_t)(clues->iteration_count /= 2) * sizeof *all);
    PUSH(clues->iterations, clues->iteration_count, iteration);
}

void clues_note_standing(struct clues *clues, struct standing_in_group standing)
{
    ids_add(&clues->heard, standing.rank);
    if (clues->standing_count < MOST_STANDINGS)
        PUSH(clues->standings, clues->standing_count, standing);
}

void clues_free(struct clues *clues)
{
    free(clues->iterations);
    free(clues->standings);
    ids_free(&clues->heard);
}
