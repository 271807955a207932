/*
 * A function's share is that of all the stacks which pass through it. Callers hold what their
 * callees do, so the answer is the deepest function that still holds most of the largest excess.
 */
#include "analysis/rules/method/excess.h"

#include <math.h>

#include "probes/common/memory.h"

static const double MOST_OF_IT = 0.55;

struct line {
    uint64_t function;
    uint32_t frame;
    double own, peers; /* shares */
};

static uint64_t function_of(const struct stack_tree *tree, uint32_t frame)
{
    return (uint64_t)tree_at(tree, frame)->file << 32 | tree_at(tree, frame)->function;
}

/* A program that lies wholly among the libraries has only their frames to be told by. */
static uint32_t innermost(const struct stack_tree *tree, uint32_t stack)
{
    return tree_at(tree, stack)->user ? tree_at(tree, stack)->user : stack;
}

static uint32_t outer(const struct stack_tree *tree, uint32_t frame)
{
    return innermost(tree, tree_at(tree, frame)->caller);
}

static struct stack_counts by_frame(const struct stack_tree *tree, const struct job_code *code,
                                    const struct stack_counts *counts, stack_filter *left_out)
{
    struct stack_tally tally = {.tree = tree};
    for (int i = 0; i < counts->count; i++)
        if (!left_out(code, tree, counts->items[i].stack))
            for (uint32_t at = innermost(tree, counts->items[i].stack); at; at = outer(tree, at))
                tally_add(&tally, at, counts->items[i].samples);
    return tally_finish(&tally);
}

static bool is_recursion(const struct stack_tree *tree, uint32_t frame)
{
    uint32_t at = outer(tree, frame);
    while (at && function_of(tree, at) != function_of(tree, frame))
        at = outer(tree, at);
    return at;
}

static int by_function(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    return a->function != b->function ? (a->function > b->function) - (a->function < b->function)
                                      : (a->frame > b->frame) - (a->frame < b->frame);
}

/* Leaves one line for each function: its sums, and its frame with the largest excess. */
static int sum_functions(struct line *lines, int count)
{
    int functions = 0;
    double best = 0;
    if (count)
        qsort(lines, (size_t)count, sizeof *lines, by_function);
    for (int i = 0; i < count; i++) {
        struct line line = lines[i];
        if (!functions || lines[functions - 1].function != line.function) {
            lines[functions++] = (struct line){.function = line.function};
            best = -INFINITY;
        }
        struct line *sum = &lines[functions - 1];
        sum->own += line.own;
        sum->peers += line.peers;
        sum->frame = line.own - line.peers > best ? line.frame : sum->frame;
        best = fmax(best, line.own - line.peers);
    }
    return functions;
}

static struct line choose(const struct stack_tree *tree, const struct line *lines, int count)
{
    struct line chosen = {0};
    double most = 0;
    for (int i = 0; i < count; i++)
        most = fmax(most, lines[i].own - lines[i].peers);
    for (int i = 0; most > 0 && i < count; i++)
        if (lines[i].own - lines[i].peers >= MOST_OF_IT * most &&
            tree_at(tree, lines[i].frame)->depth > tree_at(tree, chosen.frame)->depth)
            chosen = lines[i];
    return chosen;
}

/* Of the stacks through `frame`, the heaviest one in their heaviest phase. */
static uint32_t typical_stack(const struct stack_tree *tree, const struct job_code *code,
                              const struct stack_counts *own, uint32_t frame,
                              stack_filter *left_out)
{
    struct stack_count heaviest[CODE_PHASES] = {0};
    double sums[CODE_PHASES] = {0};
    int phase = 0;
    for (const struct stack_count *count = own->items; count < own->items + own->count; count++) {
        uint32_t at = innermost(tree, count->stack);
        while (at > frame)
            at = outer(tree, at);
        if (at != frame || left_out(code, tree, count->stack))
            continue;
        int its = tree_at(tree, count->stack)->phase;
        if (count->samples > heaviest[its].samples)
            heaviest[its] = *count;
        if ((sums[its] += count->samples) > sums[phase])
            phase = its;
    }
    return heaviest[phase].stack;
}

struct excess excess_find(const struct stack_tree *tree, const struct job_code *code,
                          const struct stack_counts *own, const struct stack_counts *all,
                          stack_filter *left_out)
{
    double samples = counts_total(own), others = counts_total(all) - samples;
    if (!(samples > 0))
        return (struct excess){0};
    struct stack_counts mine = by_frame(tree, code, own, left_out),
                        everyones = by_frame(tree, code, all, left_out);
    struct line *lines = NEW(struct line, (size_t)everyones.count);
    int count = 0;
    for (int i = 0; i < everyones.count; i++) {
        struct stack_count frame = everyones.items[i];
        double its = counts_of(&mine, frame.stack);
        if (!is_recursion(tree, frame.stack))
            lines[count++] =
                (struct line){function_of(tree, frame.stack), frame.stack, its / samples,
                              others >= 1 ? fmax(frame.samples - its, 0) / others : 0};
    }
    struct line line = choose(tree, lines, sum_functions(lines, count));
    double middle = fmin((line.own + line.peers) / 2, 1);
    free(lines);
    counts_free(&mine);
    counts_free(&everyones);
    return (struct excess){
        .stack = line.frame ? typical_stack(tree, code, own, line.frame, left_out) : 0,
        .frame = line.frame,
        .share = line.own - line.peers,
        .error = sqrt(middle * (1 - middle) / samples),
        .is_its_own = line.peers < line.own / 3};
}
