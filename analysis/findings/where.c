/*
 * Says in which code a slow or hung rank is, and what to do about it. For a slow one that is the
 * innermost function of the user's own in which it spends most of what its peers do not. A rank
 * that waits there for a thread or a child, such as a loader's worker, is followed into that.
 */
#include <string.h>

#include "analysis/findings/diagnosis.h"
#include "analysis/rules/method/excess.h"
#include "probes/common/memory.h"

enum { MOST_FINDINGS = 16, FRAMES_TOLD = 4 };
static const double ACCOUNTS_FOR = 1.0 / 3; /* of the finding's cost, at least */
static const double BUSY_HELPER = 0.05;     /* of its helpers' samples, beyond its peers' */
static const double RISEN = 0.35; /* of the samples in which the peers' loader workers are busy */
static const double ERRORS = 3;   /* of sampling, before code takes the blame off a host */

static const char *const advice[CODE_PHASES] = {
    [CODE_OTHER] =
        "only that rank runs this code: make it quicker, or move it to a background thread",
    [CODE_INPUT] = "look at what that rank reads, and from which storage; more loader workers or "
                   "prefetching would hide it",
    [CODE_CHECKPOINT] = "save less often, in the background, or from all ranks",
    [CODE_COLLECTION] =
        "collect on all ranks in the same step: gc.disable(), and gc.collect() every "
        "few hundred steps",
    [CODE_COMPILATION] = "it compiles again and again: TORCH_LOGS=recompiles says why",
};

static bool is_idle(const struct job_code *code, const struct stack_tree *tree, uint32_t stack)
{
    (void)code;
    return stack_awaits_helper(tree, stack);
}

static void tell(struct finding *finding, const struct stack_tree *tree, const struct job *job,
                 const struct excess *own)
{
    const struct job_code *code = &job->code;
    int number = finding->ranks.items[0];
    struct excess helper = {0};
    if (stack_awaits_helper(tree, own->stack))
        helper = excess_find(tree, code, &job_code_rank(code, number)->recent.helpers,
                             &code->recent.helpers, is_idle);
    bool follows = helper.share > BUSY_HELPER && tree_at(tree, helper.frame)->user;
    struct buffer text = {0};
    where_set(&finding->where, tree, own->stack, own->share);
    enum code_phase phase = finding->where.phase;
    where_set(&finding->where, tree, follows ? helper.frame : own->frame, own->share);
    finding->where.phase = phase;
    buffer_printf(&text, "rank %d is in ", number);
    tree_describe(&text, tree, follows ? own->frame : own->stack, follows ? 1 : FRAMES_TOLD);
    if (follows) {
        buffer_printf(&text, ", and waits for a worker that is in ");
        tree_describe(&text, tree, helper.stack, FRAMES_TOLD);
    }
    strings_take(&finding->evidence, &text);
    const char *summary = finding->summary;
    bool hangs = finding->kind == FINDING_HANG;
    int clause = (int)(hangs ? strlen(summary) : strcspn(summary, ";"));
    buffer_printf(&text, "%.*s%s", clause, summary, hangs ? "; it is in " : ", in ");
    where_describe(&text, &finding->where);
    buffer_printf(&text, "%s", summary + clause);
    free(finding->summary);
    finding->summary = buffer_release(&text);
}

static void advise(struct finding *finding, const char *text)
{
    free(finding->advice);
    finding->advice = duplicate_text(text);
    finding->clears_hosts = true;
}

/* The part of the fading sums that was sampled while the finding held. */
static double part_covered(const struct finding *finding, const struct rank_code *rank)
{
    double seconds = (double)(finding->until - finding->since) / SECOND;
    double held = STACKS_HALF_LIFE / M_LN2 * (1 - exp2(-seconds / STACKS_HALF_LIFE));
    return finding->since && held > 0 ? fmin(held / rank->recent.seconds, 1) : 1;
}

static void place_slow(struct finding *finding, const struct stack_tree *tree,
                       const struct job *job)
{
    const struct rank_code *rank = job_code_rank(&job->code, finding->ranks.items[0]);
    struct excess excess = excess_find(tree, &job->code, &rank->recent.own, &job->code.recent.own,
                                       job_code_may_wait_at);
    double share = fmin(excess.share / part_covered(finding, rank), 1);
    enum code_phase phase = tree_at(tree, excess.stack)->phase;
    if (!excess.stack || share < ACCOUNTS_FOR * finding->share ||
        (phase != CODE_COMPUTE && excess.share < ERRORS * excess.error)) {
        if (job->code.is_on_devices && rank->recent.own.count)
            strings_add(&finding->evidence, "no code on its host accounts for this");
        return;
    }
    excess.share = share;
    tell(finding, tree, job, &excess);
    /* Where its peers do the same work in less time, the machine may still be to blame. */
    if (advice[phase] && (phase != CODE_OTHER || excess.is_its_own))
        advise(finding, advice[phase]);
}

/* Counters say what the others wait in, and not from where they called it. */
static void tell_of_waiters(struct finding *finding, const struct stack_tree *tree,
                            const struct job *job)
{
    struct ids ranks = {0};
    uint32_t first = 0;
    for (int r = 0; r < job->code.rank_count; r++) {
        uint32_t user = tree_at(tree, job->code.ranks[r].last)->user;
        if (user && !ids_contain(&finding->ranks, r) && user == (first = first ? first : user))
            ids_add(&ranks, r);
    }
    if (!first)
        return;
    struct buffer text = {0};
    ids_describe(&text, "rank", &ranks);
    buffer_printf(&text, " called from ");
    tree_describe(&text, tree, first, 1);
    strings_take(&finding->evidence, &text);
    ids_free(&ranks);
}

static void place_hung(struct finding *finding, const struct stack_tree *tree,
                       const struct job *job)
{
    int number = finding->ranks.items[0];
    const struct rank_code *rank = job_code_rank(&job->code, number);
    uint32_t stack = rank->last;
    /* One that polls or spins is told by where it mostly is. */
    for (int i = 0; stack && i < rank->fresh.own.count; i++)
        if (rank->fresh.own.items[i].samples > counts_of(&rank->fresh.own, stack))
            stack = rank->fresh.own.items[i].stack;
    if (!stack)
        return;
    tell(finding, tree, job, &(struct excess){stack, stack, .share = NAN});
    if (finding->channel)
        tell_of_waiters(finding, tree, job);
    if (job->ranks[number].state != PROCESS_RUNNING)
        return;
    if (tree_at(tree, stack)->awaited >= AWAITS_SENDER)
        finding->clears_hosts = true; /* the ranks disagree on what to call */
    else if (!job_code_may_wait_at(&job->code, tree, stack))
        advise(finding, finding->where.phase == CODE_CHECKPOINT
                            ? "unless that checkpoint usually takes this long, look at its storage"
                            : "find what that line waits for");
}

bool where_all_loaders_lag(const struct model *model, const struct finding *finding)
{
    bool is_late = finding->kind == FINDING_COMP_SLOW && finding->ranks.count;
    const struct job *job = is_late ? model_job(model, finding->job_id) : NULL;
    const struct life *life = job ? life_of(model, job->id) : NULL;
    double own[CODE_PHASES];
    if (!life || !code_phase_shares(&job->code, finding->ranks.items[0], own) ||
        !(own[CODE_INPUT] > 0))
        return false;
    double lately = life_loaders_busy(life, LOADER_LATELY, &finding->ranks),
           usually = life_loaders_busy(life, LOADER_USUALLY, &finding->ranks);
    return !isnan(lately) &&
           ((usually > LOADERS_SATURATED && own[CODE_INPUT] >= ACCOUNTS_FOR * finding->share) ||
            lately > usually + RISEN);
}

void where_explain(const struct model *model, struct findings *findings)
{
    for (int i = 0; i < MIN(findings->count, MOST_FINDINGS); i++) {
        struct finding *finding = &findings->items[i];
        const struct job *job = model_job(model, finding->job_id);
        if (!job || !finding->ranks.count || finding->where.function)
            continue;
        if (finding->kind == FINDING_COMP_SLOW)
            place_slow(finding, &model->stacks, job);
        else if (finding->kind == FINDING_HANG)
            place_hung(finding, &model->stacks, job);
    }
}
