#include "analysis/model/stacks.h"
#include "probes/common/memory.h"

/* The chance that so many samples which should have met a wait all missed is e to the minus it. */
static const double MISSED_WAITS = 12;
#define LONGEST_UNSEEN (15 * SECOND) /* since the rate of waits fades in a standstill */

void rank_samples_free(struct rank_samples *samples)
{
    counts_free(&samples->own);
    counts_free(&samples->helpers);
    samples->seconds = 0;
}

bool job_code_waits_at(const struct job_code *code, const struct stack_tree *tree, uint32_t stack)
{
    return stack && (tree_at(tree, stack)->awaited || stack == code->guessed_wait);
}

/*
 * A host that launches kernels runs ahead of its device until the queue is full, and then blocks in
 * any launch. So there the model's code counts as waiting, and only what lies outside it as work.
 */
bool job_code_may_wait_at(const struct job_code *code, const struct stack_tree *tree,
                          uint32_t stack)
{
    return job_code_waits_at(code, tree, stack) ||
           (code->is_on_devices && tree_at(tree, stack)->phase == CODE_COMPUTE);
}

const struct rank_code *job_code_rank(const struct job_code *code, int rank)
{
    static const struct rank_code none;
    return rank >= 0 && rank < code->rank_count ? &code->ranks[rank] : &none;
}

bool rank_code_moves(const struct rank_code *rank)
{
    return (double)rank->still / SECOND < 0.75 * rank->fresh.seconds;
}

bool job_code_stands_still(const struct job_code *code, int64_t time)
{
    int read = 0, still = 0;
    for (int r = 0; r < code->rank_count; r++) {
        read += code->ranks[r].last != 0;
        still += code->ranks[r].last && code->ranks[r].still >= time;
    }
    return still && 2 * still >= read;
}

/* Ranks wait together, so all their samples prove no more than one rank's. */
bool job_code_may_step_unseen(const struct job_code *code, const struct stack_tree *tree,
                              int64_t time)
{
    double waits = 0, seconds = 0;
    for (const struct rank_code *rank = code->ranks; rank < code->ranks + code->rank_count;
         rank++) {
        if (rank->last &&
            (tree_at(tree, rank->last)->phase >= CODE_CHECKPOINT ||
             (job_code_may_wait_at(code, tree, rank->last) && !rank_code_moves(rank))))
            return false;
        seconds += rank->recent.seconds;
    }
    for (int i = 0; i < code->recent.own.count; i++)
        if (job_code_may_wait_at(code, tree, code->recent.own.items[i].stack))
            waits += code->recent.own.items[i].samples;
    return time < LONGEST_UNSEEN && waits * (double)time / SECOND < MISSED_WAITS * seconds;
}

void job_code_add_ranks(struct job_code *code, int count)
{
    while (code->rank_count < count)
        PUSH(code->ranks, code->rank_count, (struct rank_code){0});
}

static void copy_counts(struct stack_counts *counts, struct tree_copy *copy)
{
    for (int i = 0; i < counts->count; i++)
        counts->items[i].stack = tree_copy_stack(copy, counts->items[i].stack);
    counts_sort(counts);
}

static void copy_samples(struct rank_samples *samples, struct tree_copy *copy)
{
    copy_counts(&samples->own, copy);
    copy_counts(&samples->helpers, copy);
}

void job_code_copy_stacks(struct job_code *code, struct tree_copy *copy)
{
    code->guessed_wait = tree_copy_stack(copy, code->guessed_wait);
    copy_samples(&code->recent, copy);
    copy_counts(&code->total, copy);
    for (int r = 0; r < code->rank_count; r++) {
        struct rank_code *rank = &code->ranks[r];
        rank->last = tree_copy_stack(copy, rank->last);
        rank->problem = tree_copy_name(copy, rank->problem);
        rank->top = tree_copy_stack(copy, rank->top);
        copy_samples(&rank->arriving, copy);
        copy_samples(&rank->fresh, copy);
        copy_samples(&rank->recent, copy);
    }
}

void job_code_free(struct job_code *code)
{
    for (int r = 0; r < code->rank_count; r++) {
        rank_samples_free(&code->ranks[r].arriving);
        rank_samples_free(&code->ranks[r].fresh);
        rank_samples_free(&code->ranks[r].recent);
    }
    rank_samples_free(&code->recent);
    counts_free(&code->total);
    free(code->ranks);
    *code = (struct job_code){0};
}

/*
 * In autograd's engine or at `loss.item()` a rank both computes and waits. What the rank that is
 * least there spends counts as computing for all, and the rest as waiting.
 */
bool code_phase_shares(const struct job_code *code, int rank, double shares[CODE_PHASES])
{
    double unclear = 0, all = 0;
    for (int phase = 0; phase < CODE_PHASES; phase++)
        shares[phase] = 0;
    for (int r = MAX(rank, 0); r < code->rank_count && (rank < 0 || r == rank); r++) {
        unclear += code->ranks[r].unclear;
        for (int phase = 0; phase < CODE_PHASES; phase++) {
            shares[phase] += code->ranks[r].phases[phase];
            all += code->ranks[r].phases[phase];
        }
    }
    if (!((all += unclear) > 0))
        return false;
    double computing = MIN(unclear, code->least_unclear * all);
    shares[CODE_COMPUTE] += computing;
    shares[CODE_WAIT] += unclear - computing;
    for (int phase = 0; phase < CODE_PHASES; phase++)
        shares[phase] /= all;
    return true;
}
