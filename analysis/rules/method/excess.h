/* In which function one rank spends what its peers do not. */
#pragma once

#include "analysis/model/stacks.h"

struct excess {
    uint32_t frame;      /* that function's line with the most excess; 0 for none */
    uint32_t stack;      /* a typical one through that frame */
    double share, error; /* of the rank's samples, and what chance would make of it */
    bool is_its_own;     /* its peers are all but never there */
};

typedef bool stack_filter(const struct job_code *code, const struct stack_tree *tree,
                          uint32_t stack);

/* `all` includes `own`. Stacks that are `left_out` count as time, and as no function's. */
struct excess excess_find(const struct stack_tree *tree, const struct job_code *code,
                          const struct stack_counts *own, const struct stack_counts *all,
                          stack_filter *left_out);
