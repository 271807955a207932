/*
 * Once half of the ranks have been seen at one place each for --hang-after, those that are not at a
 * wait hold up those that are. A receive or a broadcast outside a training step is how an idle
 * server looks, and so is a line that all but one rank merely sleep in.
 */
#include "analysis/rules/method/still_stacks.h"

struct census {
    int seen, still, stuck; /* the last are still, at a known wait that is no idle server's */
    uint32_t usual;         /* the user's frame that most waiters are at, if most are at one */
};

static bool is_stuck_at(const struct code_stack *stack)
{
    return stack->awaited && (stack->awaited != AWAITS_SENDER || stack->phase != CODE_OTHER);
}

/* A dump of each rank says nothing of time, and is only ever taken of a job that hangs. */
static bool is_still(const struct model *model, const struct job *job, const struct rank_code *rank)
{
    return rank->last &&
           (job->stored ? !rank->recent.seconds && counts_total(&rank->recent.own) < 1.5
                        : rank->still >= model->settings.hang_after);
}

static struct census sort_ranks(const struct model *model, const struct job *job,
                                struct stall *stall)
{
    const struct job_code *code = &job->code;
    struct census census = {0};
    for (int r = 0, lead = 0; r < code->rank_count; r++) {
        const struct rank_code *rank = &code->ranks[r];
        const struct code_stack *stack = tree_at(&model->stacks, rank->last);
        enum condition condition = job->stored ? FREE : condition_of(model, job, r);
        bool has_gone = !job->stored && job->ranks[r].host >= 0 && !job->ranks[r].process;
        census.seen += rank->last != 0;
        census.still += is_still(model, job, rank);
        if (condition == STOPPED || has_gone ||
            (rank->last && !job_code_may_wait_at(code, &model->stacks, rank->last))) {
            ids_add(&stall->culprits, r);
        } else if (!rank->last) {
            ids_add(&stall->unseen, r);
        } else if (is_still(model, job, rank)) {
            ids_add(&stall->waiting, r);
            census.stuck += is_stuck_at(stack);
            stall->longest = MAX(stall->longest, rank->still);
            census.usual = lead ? census.usual : stack->user; /* Boyer and Moore's vote */
            lead += stack->user == census.usual ? 1 : -1;
        }
    }
    return census;
}

/* No wait is known, but one rank stands still apart from all the others, who are at their own line.
 */
static bool stands_apart(const struct model *model, const struct job *job,
                         const struct stall *stall)
{
    const struct rank_code *rank = job_code_rank(&job->code, stall->culprits.items[0]);
    const struct code_stack *waiter =
        tree_at(&model->stacks, job->code.ranks[stall->root.rank].last);
    bool may_idle = stack_awaits_helper(&model->stacks, rank->last) &&
                    tree_at(&model->stacks, rank->last)->phase == CODE_OTHER;
    return job->code.is_on_devices && is_still(model, job, rank) && !may_idle &&
           waiter->awaited != AWAITS_SENDER && stall->waiting.count >= 3 * stall->culprits.count &&
           (waiter->phase == CODE_COMPUTE ||
            waiter->user == job->code.ranks[stall->root.rank].last);
}

struct stall still_stacks_search(const struct model *model, const struct job *job)
{
    struct stall stall = {.size = job->rank_count};
    struct census census = sort_ranks(model, job, &stall);
    struct ids odd = {0};
    for (int i = stall.waiting.count - 1; i >= 0; i--) {
        int r = stall.waiting.items[i];
        if (tree_at(&model->stacks, job->code.ranks[r].last)->user == census.usual)
            stall.root.rank = r;
        else if (odd.count < 2)
            ids_add(&odd, r);
    }
    if (!stall.waiting.count || census.seen < 2 || 2 * census.still < census.seen ||
        stall.culprits.count > stall.waiting.count)
        stall.kind = STALL_NONE;
    else if (stall.culprits.count)
        stall.kind = census.stuck || stands_apart(model, job, &stall) ? STALL_ABSENT : STALL_NONE;
    else if (census.stuck && stall.waiting.count == census.seen)
        stall.kind = STALL_ALL_ARRIVED;
    /* Stages wait in different places, and hosts run ahead of their devices by different amounts.
     */
    if (stall.kind == STALL_ALL_ARRIVED && odd.count == 1 && census.seen > 2 &&
        !stall.unseen.count && !job->code.is_pipeline && !job->code.is_on_devices) {
        stall.kind = STALL_ODD;
        ids_add_all(&stall.culprits, &odd);
    }
    ids_free(&odd);
    return stall;
}
